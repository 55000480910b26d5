// Advance the generators in several rounds, and keep the history of the first.
//
// Each round takes `steps` steps. history[r] must be the first generator's state after round r.
// Both arrays are in the host's memory.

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

void process_in_rounds(unsigned* states, unsigned* history, int n, int steps, int rounds)
{
    size_t bytes = n * sizeof(unsigned);
    int blocks = (n + 255) / 256;

    // TODO: launch advance once for each round, and fill in the history. Move as few bytes as you
    // can. At the end, `states` must hold the last round's states.
}
