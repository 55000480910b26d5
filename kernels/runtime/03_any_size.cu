// Choose a launch that suits any n, on any card.
//
// `d_states` is on the card already. n may be 0.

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

// The loop makes this kernel right with any grid.
__global__ void advance(unsigned* states, int n, int steps)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned state = states[i];
        for (int step = 0; step < steps; step++) state = 1664525 * state + 1013904223;
        states[i] = state;
    }
}

void process(unsigned* d_states, int n, int steps)
{
    constexpr int BLOCK = 256;

    // TODO: launch advance with as many blocks as the card holds at once, or with fewer if they
    // cover the n states. Launch nothing if there are no states.
}
