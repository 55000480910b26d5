// Hopper's instructions as small functions, under the names that the Hopper chapter gives them.
#include <cstdint>
#include <cstdio>
#include <vector>

using Barrier = uint64_t;

__device__ unsigned address(const void* place) { return __cvta_generic_to_shared(place); }

// Lets the TMA and the tensor cores see what this thread has written to shared memory.
__device__ void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" : : : "memory"); }

// Makes a barrier whose every phase needs one arrival. All threads of the block call it.
__device__ void set_up(Barrier& barrier)
{
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" : : "r"(address(&barrier)) : "memory");
        proxy_fence();
    }
    __syncthreads();
}

// Arrives, and tells the barrier that this phase also needs that many bytes of copies.
__device__ void arrive_and_expect(Barrier& barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 : : "r"(address(&barrier)), "r"(bytes) : "memory");
}

// Waits until that phase has ended. The first is phase 0.
__device__ void wait_for_phase(Barrier& barrier, unsigned phase)
{
    unsigned has_ended;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "  selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_ended) : "r"(address(&barrier)), "r"(phase % 2) : "memory");
    } while (!has_ended);
}

// Starts a copy from global to shared memory. Its bytes are counted on `barrier`.
__device__ void start_copy(void* tile, const void* from, int bytes, Barrier& barrier)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 : : "r"(address(tile)), "l"(from), "r"(bytes), "r"(address(&barrier)) : "memory");
}

// Copies from shared to global memory, and waits until that is done.
__device__ void copy_out(void* to, const void* tile, int bytes)
{
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                 : : "l"(to), "r"(address(tile)), "r"(bytes) : "memory");
}

// Like __syncthreads(), for all threads of the cluster.
__device__ void sync_cluster()
{
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" : : : "memory");
}

// This array's twin in the cluster's block of that rank.
__device__ int* twin_in(int rank, int* array) { return (int*)__cluster_map_shared_rank(array, rank); }

// Tells `wgmma` of a tile with 16 BF16 values in each row, and no swizzle.
__device__ uint64_t describe(const void* tile)
{
    return address(tile) / 16 % 16384 | 8 << 16 | 16ull << 32;
}

#define SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])

// The warpgroup starts to add to 64 x 8 sums the products of 64 rows of a and 8 rows of b.
__device__ void wgmma(float (&d)[4], uint64_t a, uint64_t b)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 "
                 "{%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;" : SUMS : "l"(a), "l"(b) : "memory");
}

// A batch of `wgmma`s stands between these two.
__device__ void begin_batch() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
__device__ void commit_batch() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

// Waits for all batches except the latest PENDING.
template <int PENDING> __device__ void wait_for_batches(float (&d)[4])
{
    asm volatile("wgmma.wait_group.sync.aligned %4;" : SUMS : "n"(PENDING) : "memory");
}

// Runs a kernel with 128 threads in a block. `in` holds 0 to 511, and the first of `out` is printed.
void run(void (*kernel)(const int* in, int* out), int blocks = 1)
{
    std::vector<int> host(512);
    for (int i = 0; i < 512; i++) host[i] = i;
    int *in, *out;
    cudaMalloc(&in, 512 * sizeof(int));
    cudaMalloc(&out, 512 * sizeof(int));
    cudaMemcpy(in, host.data(), 512 * sizeof(int), cudaMemcpyHostToDevice);
    kernel<<<blocks, 128>>>(in, out);
    if (cudaMemcpy(host.data(), out, sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess)
        printf("%d\n", host[0]);
    cudaFree(in);
    cudaFree(out);
}
