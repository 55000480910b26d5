#include "helpers.h"

__global__ void multiply(const int*, int* out)
{
    __shared__ alignas(128) unsigned short ones[64 * 16];
    for (int i = threadIdx.x; i < 64 * 16; i += 128) ones[i] = 0x3f80;  // 1 in BF16
    proxy_fence();
    __syncthreads();

    float sum[4] = {};
    begin_batch();
    wgmma(sum, describe(ones), describe(ones));
    commit_batch();
    wait_for_batches<1>(sum);
    out[threadIdx.x] = sum[0];
}

int main() { run(multiply); }
