// Share the generators out among all the cards, with a host thread for each.
//
// `states` is in the host's memory.

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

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

// Advances n states on one device, and returns when they are back. n must not be 0.
void round_trip(int device, unsigned* states, int n, int steps)
{
    // TODO: make `device` this host thread's current device.

    size_t bytes = n * sizeof(unsigned);
    unsigned* d_states;
    CHECK(cudaMalloc(&d_states, bytes));
    CHECK(cudaMemcpy(d_states, states, bytes, cudaMemcpyHostToDevice));
    advance<<<(n + 255) / 256, 256>>>(d_states, n, steps);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(states, d_states, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_states));
}

void process(unsigned* states, int n, int steps)
{
    // TODO: give each device a share of the states, and a host thread that calls round_trip.
    // Return when all are done.
}
