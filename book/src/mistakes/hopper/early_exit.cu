#include "helpers.h"

__global__ void __cluster_dims__(2) swap_tiles(const int* in, int* out)
{
    __shared__ int tile[128];
    int i = 128 * blockIdx.x + threadIdx.x;
    tile[threadIdx.x] = in[i];
    sync_cluster();
    out[i] = twin_in(1 - blockIdx.x, tile)[threadIdx.x];
}

int main() { run(swap_tiles, 2); }
