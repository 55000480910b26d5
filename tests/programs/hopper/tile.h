// Kernels that move 16 x 16 ints through a tensor map.
#include <cuda.h>

#include <cstdio>

__device__ inline unsigned address(const void *place) { return __cvta_generic_to_shared(place); }

__global__ void store_sevens(const __grid_constant__ CUtensorMap map, int top) {
    __shared__ alignas(128) int tile[256];
    for (int &value : tile) value = 7;
    asm volatile("fence.proxy.async; cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map), "r"(top), "r"(address(tile)) : "memory");
}

__global__ void load_corner(const __grid_constant__ CUtensorMap map, int top, int *corner) {
    __shared__ alignas(128) int tile[256];
    __shared__ uint64_t full;
    asm volatile("mbarrier.init.shared.b64 [%3], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%3], 1024;"
                 "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%0, {0, %1}], [%3];"
                 "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%3], 0; @!p bra again; }"
                 ::"l"(&map), "r"(top), "r"(address(tile)), "r"(address(&full)) : "memory");
    *corner = tile[0];
}

inline CUtensorMap map_of(int *matrix, cuuint64_t rows) {
    CUtensorMap map;
    const cuuint64_t sizes[] = {16, rows}, stride = 64;
    const cuuint32_t box[] = {16, 16}, steps[] = {1, 1};
    cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, &stride, box, steps,
                           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}
