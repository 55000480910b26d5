// expect: failed-call
#include <cuda.h>

int main() {
    float *matrix;
    cudaMalloc(&matrix, 4 * 40 * 40);
    decltype(&cuTensorMapEncodeTiled) encode;
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", (void **)&encode, cudaEnableDefault);
    CUtensorMap map;
    const cuuint64_t sizes[] = {40, 40}, stride = 40;
    const cuuint32_t box[] = {16, 16}, steps[] = {1, 1};
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, matrix, sizes, &stride, box, steps,  // <-
           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}
