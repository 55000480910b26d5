// Advance n random number generators on the card.
//
// Warpbook calls process. `states` is in the host's memory, and must hold the new states when
// process returns.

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

    // TODO: allocate room on the card, copy the states there, launch advance with `blocks` blocks
    // of 256 threads, copy the states back, and free the room.
}
