// Reads that a multiprocessor's cache can serve with an old value, and some that it cannot. <<<4,32>>>.
#include <cuda/atomic>
__device__ int held, next_ticket, serving, ready, finished, parts[4];

__global__ void exchange_lock(int* out) {
    if (threadIdx.x > 0) return;
    while (atomicExch(&held, 1) != 0) {}
    *out += 1;  // <- exchange_lock
    __threadfence();
    atomicExch(&held, 0);
}
__global__ void ticket_lock(int* out) {
    if (threadIdx.x > 0) return;
    const int mine = atomicAdd(&next_ticket, 1);
    while (*(volatile int*)&serving != mine) {}
    *out += 1;  // <- ticket_lock
    __threadfence();
    atomicAdd(&serving, 1);
}
__global__ void lock_around_volatile(volatile int* out) {
    if (threadIdx.x > 0) return;
    while (atomicCAS(&held, 0, 1) != 0) {}
    *out = *out + 1;
    __threadfence();
    atomicExch(&held, 0);
}
// One thread fences for its block.
__global__ void fenced_flag(int* out) {
    if (blockIdx.x == 3) {
        if (threadIdx.x == 0) { parts[0] = 9; __threadfence(); atomicExch(&ready, 1); }
        return;
    }
    if (threadIdx.x == 0) { while (atomicAdd(&ready, 0) == 0) {} __threadfence(); }
    __syncthreads();
    out[blockIdx.x * 32 + threadIdx.x] = parts[0];
}
__global__ void acquired_flag(int* out) {
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(ready);
    if (blockIdx.x == 3) {
        if (threadIdx.x == 0) { parts[0] = 9; flag.store(1, cuda::memory_order_release); }
        return;
    }
    while (flag.load(cuda::memory_order_acquire) == 0) {}
    out[blockIdx.x * 32 + threadIdx.x] = parts[0];
}
__global__ void last_block(int* out) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = blockIdx.x + 1;
        __threadfence();
        is_last = atomicInc((unsigned*)&finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x < 4) atomicAdd(out, parts[threadIdx.x]);
}
__global__ void ldg_after_barrier(int* out) {
    int* mine = out + 64 * blockIdx.x;
    mine[threadIdx.x] = 1;
    __syncthreads();
    mine[32 + threadIdx.x] = __ldg(&mine[31 - threadIdx.x]);  // <- ldg_after_barrier
}
__global__ void ldg_then_store(int* out) {
    int* mine = out + 32 * blockIdx.x + threadIdx.x;
    *mine = __ldg(mine) + 1;
}
