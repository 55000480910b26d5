// Cut the array into chunks, so that one is copied while another is computed.
//
// `states` is in pinned memory.

#include <cstdio>
#include <cstdlib>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

__global__ void advance(unsigned* states, int n, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = states[i];
    for (int step = 0; step < steps; step++) state = 1664525 * state + 1013904223;
    states[i] = state;
}

constexpr int CHUNKS = 16;
constexpr int STREAMS = 4;

void process(unsigned* states, int n, int steps)
{
    unsigned* d_states;
    CHECK(cudaMalloc(&d_states, n * sizeof(unsigned)));
    cudaStream_t streams[STREAMS];
    for (int s = 0; s < STREAMS; s++) CHECK(cudaStreamCreate(&streams[s]));

    int chunk_length = (n + CHUNKS - 1) / CHUNKS;

    // TODO: queue a round trip for each chunk, and let the chunks take turns with the streams.
    // The last chunk may be short, and a small n has fewer than CHUNKS chunks.

    CHECK(cudaDeviceSynchronize());
    for (int s = 0; s < STREAMS; s++) CHECK(cudaStreamDestroy(streams[s]));
    CHECK(cudaFree(d_states));
}
