// Give each kind of work a stream of its own, and order the streams with events.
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

void process(unsigned* states, int n, int steps)
{
    unsigned* d_states;
    CHECK(cudaMalloc(&d_states, n * sizeof(unsigned)));
    cudaStream_t upload, compute, download;
    CHECK(cudaStreamCreate(&upload));
    CHECK(cudaStreamCreate(&compute));
    CHECK(cudaStreamCreate(&download));
    cudaEvent_t arrived, advanced;
    CHECK(cudaEventCreateWithFlags(&arrived, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&advanced, cudaEventDisableTiming));

    int chunk_length = (n + CHUNKS - 1) / CHUNKS;
    for (int first = 0; first < n; first += chunk_length) {
        int count = min(chunk_length, n - first);
        size_t bytes = count * sizeof(unsigned);
        unsigned* here = states + first;
        unsigned* there = d_states + first;

        CHECK(cudaMemcpyAsync(there, here, bytes, cudaMemcpyHostToDevice, upload));

        // TODO: make the kernel wait for that copy. The host must not wait.

        advance<<<(count + 255) / 256, 256, 0, compute>>>(there, count, steps);
        CHECK(cudaGetLastError());

        // TODO: make the copy back wait for that kernel. The host must not wait.

        CHECK(cudaMemcpyAsync(here, there, bytes, cudaMemcpyDeviceToHost, download));
    }

    CHECK(cudaStreamSynchronize(download));
    CHECK(cudaEventDestroy(arrived));
    CHECK(cudaEventDestroy(advanced));
    CHECK(cudaStreamDestroy(upload));
    CHECK(cudaStreamDestroy(compute));
    CHECK(cudaStreamDestroy(download));
    CHECK(cudaFree(d_states));
}
