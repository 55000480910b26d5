// Documented use of a 128-thread tile. Launch <<<1,128>>>; every out[t] is 8128.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
__global__ void sum(int* out) {
    auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    out[threadIdx.x] = cg::reduce(tile, int(threadIdx.x), cg::plus<int>());
}
// The other collectives of a wide tile.
__global__ void scan(int* out) {
    auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    out[threadIdx.x] = cg::inclusive_scan(tile, 1);
}
__global__ void vote(int* out) {
    auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    out[threadIdx.x] = tile.any(threadIdx.x == 70);
}
__global__ void shuffle(int* out) {
    auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    out[threadIdx.x] = tile.shfl(int(threadIdx.x), 70);
}
// The same, without the header. <<<1,64>>>. Lane 0 acquires, and a shuffle tells the other lanes.
__global__ void cause(int* out) {
    __shared__ int value[2], arrived;
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, before = 0;
    if (threadIdx.x == 0) arrived = 0;
    __syncthreads();
    if (lane == 0) {
        value[warp] = warp + 1;
        asm volatile("atom.add.acq_rel.cta.u32 %0, [%1], 1;" : "=r"(before) : "l"(&arrived) : "memory");
    }
    before = __shfl_sync(~0u, before, 0);
    if (before == 1 && lane < 2) out[lane] = value[lane];
}
