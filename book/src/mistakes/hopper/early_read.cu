#include "helpers.h"

__global__ void reverse(const int* in, int* out)
{
    __shared__ alignas(16) int tile[128];
    __shared__ Barrier full;
    set_up(full);
    if (threadIdx.x == 0) {
        arrive_and_expect(full, sizeof(tile));
        start_copy(tile, in, sizeof(tile), full);
        wait_for_phase(full, 0);
    }
    out[threadIdx.x] = tile[127 - threadIdx.x];
}

int main() { run(reverse); }
