#include "helpers.h"

__global__ void add_tiles(const int* in, int* out)
{
    __shared__ alignas(16) int a[128], b[128];
    __shared__ Barrier full;
    set_up(full);
    if (threadIdx.x == 0) {
        arrive_and_expect(full, sizeof(a));
        start_copy(a, in, sizeof(a), full);
        start_copy(b, in + 128, sizeof(b), full);
    }
    wait_for_phase(full, 0);
    out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

int main() { run(add_tiles); }
