// What the lanes of a warp may and may not count on. <<<1,32>>>.
#include <cooperative_groups.h>

__global__ void fixed_lane_sums(int* out) {
    int value = 1;
    for (int i = 0; i < threadIdx.x % 3; i++) value += atomicAdd(&out[1], 0);
    const unsigned mask = __activemask();  // <- fixed_lane_sums
    for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(mask, value, step);
    if (threadIdx.x == 0) *out = value;
}
__global__ void elected_lane_counts(int* out) {
    if (threadIdx.x % 3 == 0) atomicAdd(&out[1], 1);
    const unsigned mask = __activemask(), odd = __ballot_sync(mask, threadIdx.x % 2);
    if (threadIdx.x == __ffs(mask) - 1) atomicAdd(out, __popc(odd));
}
__global__ void rejoined_by_syncwarp(int* out) {
    if (threadIdx.x % 3 == 0) atomicAdd(&out[1], 1);
    __syncwarp();
    const unsigned odd = __ballot_sync(__activemask(), threadIdx.x % 2);
    if (threadIdx.x == 0) *out = __popc(odd);
}
__global__ void coalesced_group(int* out) {
    if (threadIdx.x % 3 == 0) atomicAdd(&out[1], 1);
    const auto group = cooperative_groups::coalesced_threads();
    const unsigned odd = group.ballot(threadIdx.x % 2);
    if (group.thread_rank() == 0) atomicAdd(out, __popc(odd));
}
__global__ void relay(int* out) {
    __shared__ volatile int sums[33];
    sums[threadIdx.x] = 0;
    if (threadIdx.x == 0) sums[32] = 1;
    __syncthreads();
    int before;
    while (true) {
        before = sums[threadIdx.x + 1];
        if (before > 0) break;
    }
    sums[threadIdx.x] = before + 1;
    if (threadIdx.x == 0) *out = before;
}
__global__ void lockstep_maximum(int* out) {
    __shared__ volatile int best[64];
    best[threadIdx.x] = best[threadIdx.x + 32] = threadIdx.x;
    __syncthreads();
    for (int step = 16; step > 0; step /= 2)
        if (best[threadIdx.x + step] > best[threadIdx.x]) best[threadIdx.x] = best[threadIdx.x + step];  // <- lockstep_maximum
    if (threadIdx.x == 0) *out = best[0];
}
