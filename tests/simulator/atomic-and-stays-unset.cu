// atomicAnd with a zero bit, or atomicOr with a one, gives that bit a value.
// Cooperative groups start the barrier of every tile wider than a warp in this way.
#include <cooperative_groups.h>
__global__ void cause(int* out) {  // <<<1,1>>>, out[0] = 7
    __shared__ unsigned flags;
    atomicAnd(&flags, 0u);
    if (atomicAdd(&flags, 1u) == 0) out[0] = 7;
}
__global__ void wide_sync(int* out) {  // <<<1,128>>>, out[t] = 1
    namespace cg = cooperative_groups;
    cg::tiled_partition<64>(cg::this_thread_block()).sync();
    out[threadIdx.x] = 1;
}
