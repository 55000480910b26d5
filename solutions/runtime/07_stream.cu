// Queue the whole round trip in a stream, and wait once.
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

void process(unsigned* states, int n, int steps)
{
    size_t bytes = n * sizeof(unsigned);
    int blocks = (n + 255) / 256;
    unsigned* d_states;
    CHECK(cudaMalloc(&d_states, bytes));

    // TODO: create a stream. Queue the copy there, the launch and the copy back in it. Then wait
    // for the stream, and destroy it.
    // BEGIN SOLUTION
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));

    CHECK(cudaMemcpyAsync(d_states, states, bytes, cudaMemcpyHostToDevice, stream));
    advance<<<blocks, 256, 0, stream>>>(d_states, n, steps);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpyAsync(states, d_states, bytes, cudaMemcpyDeviceToHost, stream));

    CHECK(cudaStreamSynchronize(stream));  // Only now does `states` hold the answer.
    CHECK(cudaStreamDestroy(stream));
    // END SOLUTION

    CHECK(cudaFree(d_states));
}
