// expect: pass
// Doubles a matrix tile by tile, with libcu++'s barrier and its tensor copies. The map is in constant memory.
#include <cuda.h>
#include <cuda/barrier>
#include <cuda/ptx>

#include <cstdio>
#include <vector>

namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
constexpr int ROWS = 21, COLUMNS = 40, SIDE = 16;

__constant__ CUtensorMap map;

__global__ void twice() {
    __shared__ alignas(128) int tile[SIDE * SIDE];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ Barrier barrier;
    if (threadIdx.x == 0) {
        init(&barrier, blockDim.x);
        ptx::fence_proxy_async(ptx::space_shared);
    }
    __syncthreads();
    for (int left = 0; left < COLUMNS; left += SIDE) {
        const int corner[] = {left, int(blockIdx.x) * SIDE};
        Barrier::arrival_token token;
        if (threadIdx.x == 0) {
            ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner,
                                      cuda::device::barrier_native_handle(barrier));
            token = cuda::device::barrier_arrive_tx(barrier, 1, sizeof tile);
        } else {
            token = barrier.arrive();
        }
        barrier.wait(std::move(token));
        for (int i = threadIdx.x; i < SIDE * SIDE; i += blockDim.x) tile[i] *= 2;
        ptx::fence_proxy_async(ptx::space_shared);
        __syncthreads();
        if (threadIdx.x == 0) {
            ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, corner, tile);
            ptx::cp_async_bulk_commit_group();
            ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
        }
    }
    if (threadIdx.x == 0) barrier.~Barrier();
}

int main() {
    std::vector<int> host(ROWS * COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++) host[i] = i;
    int *matrix;
    cudaMalloc(&matrix, 4 * host.size());
    cudaMemcpy(matrix, host.data(), 4 * host.size(), cudaMemcpyHostToDevice);

    CUtensorMap made;
    const cuuint64_t sizes[] = {COLUMNS, ROWS}, stride = 4 * COLUMNS;
    const cuuint32_t box[] = {SIDE, SIDE}, steps[] = {1, 1};
    cuTensorMapEncodeTiled(&made, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, &stride, box, steps,
                           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    cudaMemcpyToSymbol(map, &made, sizeof made);
    twice<<<2, 64>>>();
    cudaMemcpy(host.data(), matrix, 4 * host.size(), cudaMemcpyDeviceToHost);
    cudaFree(matrix);
    bool is_right = true;
    for (int i = 0; i < ROWS * COLUMNS; i++) is_right &= host[i] == 2 * i;
    puts(is_right ? "ok" : "wrong");
}
