#include "helpers.h"

__global__ void add_tiles(const int* in, int* out)
{
    __shared__ alignas(16) int tile[128];
    __shared__ Barrier full;
    set_up(full);
    int sum = 0;
    for (int t = 0; t < 4; t++) {
        if (threadIdx.x == 0) {
            arrive_and_expect(full, sizeof(tile));
            start_copy(tile, in + 128 * t, sizeof(tile), full);
        }
        wait_for_phase(full, t);
        sum += tile[threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

int main() { run(add_tiles); }
