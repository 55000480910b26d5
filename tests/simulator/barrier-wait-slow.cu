// The same rotation with cuda::barrier and with __syncthreads(). <<<blocks,256>>>.
#include <cuda/barrier>
__global__ void with_mbarrier(int* out, int rounds) {
    __shared__ int ring[1024];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> gate;
    if (threadIdx.x == 0) init(&gate, blockDim.x);
    __syncthreads();
    int mine = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        ring[threadIdx.x] = mine;
        gate.arrive_and_wait();
        mine = ring[(threadIdx.x + 1) % blockDim.x];
        gate.arrive_and_wait();
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = mine;
}
__global__ void with_syncthreads(int* out, int rounds) {
    __shared__ int ring[1024];
    int mine = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        ring[threadIdx.x] = mine;
        __syncthreads();
        mine = ring[(threadIdx.x + 1) % blockDim.x];
        __syncthreads();
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = mine;
}
