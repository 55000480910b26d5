// What a kernel has besides arithmetic: its place, barriers, warp functions and atomics.
#pragma once
// IWYU pragma: private, include <cuda_runtime.h>

// This thread's place in its block.
extern const __device__ uint3 threadIdx;
// This block's place in the grid.
extern const __device__ uint3 blockIdx;
// The number of threads in a block.
extern const __device__ dim3 blockDim;
// The number of blocks in the grid.
extern const __device__ dim3 gridDim;
// The number of threads in a warp, which is 32.
extern const __device__ int warpSize;

// Waits until every thread of the block has come here.
__device__ void __syncthreads();
__device__ int __syncthreads_count(int condition), __syncthreads_and(int condition), __syncthreads_or(int condition);
// Waits until these lanes of the warp have come here.
__device__ void __syncwarp(unsigned mask = 0xffffffff);
__device__ void __threadfence(), __threadfence_block(), __threadfence_system();
__device__ void __nanosleep(unsigned nanoseconds), __trap();
__device__ long long clock64();

__device__ unsigned __activemask(), __ballot_sync(unsigned mask, int condition);
__device__ int __all_sync(unsigned mask, int condition), __any_sync(unsigned mask, int condition);

#define ACROSS_A_WARP(T)                                                              \
    __device__ T __shfl_sync(unsigned mask, T value, int lane, int width = 32);       \
    __device__ T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32); \
    __device__ T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32); \
    __device__ T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32);   \
    __device__ unsigned __match_any_sync(unsigned mask, T value);                     \
    __device__ unsigned __match_all_sync(unsigned mask, T value, int* all_match);
ACROSS_A_WARP(int) ACROSS_A_WARP(unsigned) ACROSS_A_WARP(long) ACROSS_A_WARP(unsigned long)
ACROSS_A_WARP(long long) ACROSS_A_WARP(unsigned long long) ACROSS_A_WARP(float) ACROSS_A_WARP(double)
#undef ACROSS_A_WARP

#define REDUCE(name, T) __device__ T __reduce_##name##_sync(unsigned mask, T value);
REDUCE(add, int) REDUCE(min, int) REDUCE(max, int)
REDUCE(add, unsigned) REDUCE(min, unsigned) REDUCE(max, unsigned)
REDUCE(and, unsigned) REDUCE(or, unsigned) REDUCE(xor, unsigned)
#undef REDUCE

// Each gives the value from before. The endings narrow or widen the threads for which it is atomic.
#define SCOPES(name, T, ...)                        \
    __device__ T name(T* address, __VA_ARGS__);        \
    __device__ T name##_block(T* address, __VA_ARGS__); \
    __device__ T name##_system(T* address, __VA_ARGS__);
#define ATOMIC(name, T) SCOPES(atomic##name, T, T value)
#define INTEGER_ATOMICS(T)                                                                        \
    ATOMIC(Add, T) ATOMIC(Exch, T) ATOMIC(Min, T) ATOMIC(Max, T) ATOMIC(And, T) ATOMIC(Or, T)     \
    ATOMIC(Xor, T) SCOPES(atomicCAS, T, T expected, T value)
INTEGER_ATOMICS(int) INTEGER_ATOMICS(unsigned) INTEGER_ATOMICS(unsigned long long)
ATOMIC(Add, float) ATOMIC(Add, double) ATOMIC(Exch, float) ATOMIC(Min, long long) ATOMIC(Max, long long)
ATOMIC(Sub, int) ATOMIC(Sub, unsigned) ATOMIC(Inc, unsigned) ATOMIC(Dec, unsigned)
#undef INTEGER_ATOMICS
#undef ATOMIC
#undef SCOPES

// Loads and stores with a hint for the caches.
#define LOAD(name) template <class T> __device__ T name(const T* address);
#define STORE(name) template <class T> __device__ void name(T* address, decltype(T()) value);
LOAD(__ldg) LOAD(__ldca) LOAD(__ldcg) LOAD(__ldcs) LOAD(__ldlu) LOAD(__ldcv)
STORE(__stwb) STORE(__stcg) STORE(__stcs) STORE(__stwt)
#undef LOAD
#undef STORE
__device__ size_t __cvta_generic_to_shared(const void* pointer), __cvta_generic_to_global(const void* pointer);
// The same place in the shared memory of the cluster's block of that rank.
__device__ void* __cluster_map_shared_rank(const void* pointer, unsigned rank);
__device__ unsigned __clusterRelativeBlockRank(), __clusterSizeInBlocks();
__device__ void __cluster_barrier_arrive(), __cluster_barrier_wait();

extern "C" {
__device__ int printf(const char* format, ...);
__device__ void* malloc(size_t bytes);
__device__ void free(void* pointer);
__device__ void* memcpy(void* to, const void* from, size_t bytes);
__device__ void* memset(void* to, int value, size_t bytes);
__device__ void __assert_fail(const char* condition, const char* file, unsigned line, const char* function);
}
