// expect: pass
// On Hopper, libcu++ turns an aligned `memcpy_async` into a bulk copy, with a barrier or in a pipeline.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#include <cstdio>

constexpr int THREADS = 64, TILES = 5;
#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void with_barrier(const int *in, int *sums) {
    __shared__ alignas(16) int tile[THREADS];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    const auto block = cooperative_groups::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, THREADS);
    block.sync();
    int sum = 0;
    for (int t = 0; t < TILES; t++) {
        cuda::memcpy_async(block, tile, in + t * THREADS, cuda::aligned_size_t<16>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        sum += tile[THREADS - 1 - threadIdx.x];
        block.sync();
    }
    sums[threadIdx.x] = sum;
}

__global__ void with_pipeline(const int *in, int *sums) {
    __shared__ alignas(16) int tiles[2][THREADS];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    const auto block = cooperative_groups::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int t = 0, fetched = 0; t < TILES; t++) {
        for (; fetched < TILES && fetched < t + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, tiles[fetched % 2], in + fetched * THREADS, cuda::aligned_size_t<16>(4 * THREADS), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        sums[threadIdx.x] += tiles[t % 2][THREADS - 1 - threadIdx.x];
        pipeline.consumer_release();
    }
}

int main() {
    int host[TILES * THREADS], *in, *sums;
    for (int i = 0; i < TILES * THREADS; i++) host[i] = i;
    cudaMalloc(&in, sizeof host), cudaMalloc(&sums, 4 * THREADS);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    with_barrier<<<1, THREADS>>>(in, sums);
    with_pipeline<<<1, THREADS>>>(in, sums);
    cudaMemcpy(host, sums, 4 * THREADS, cudaMemcpyDeviceToHost);
    cudaFree(in), cudaFree(sums);
    bool is_right = true;
    for (int i = 0; i < THREADS; i++) is_right &= host[i] == 2 * (TILES * (THREADS - 1 - i) + 10 * THREADS);
    puts(is_right ? "ok" : "wrong");
}
