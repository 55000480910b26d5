#include "helpers.h"

__global__ void reverse(const int* in, int* out)
{
    __shared__ alignas(16) int tile[128];
    tile[127 - threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) copy_out(out, tile, sizeof(tile));
}

int main() { run(reverse); }
