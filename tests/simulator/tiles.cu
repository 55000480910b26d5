// A wmma tile starts at a multiple of 32 bytes, and its rows are a multiple of 16 apart. <<<1,32>>>.
#include <mma.h>
using namespace nvcuda::wmma;

__global__ void padded(float* out) {
    __shared__ __align__(32) half tile[16][40];
    for (int i = threadIdx.x; i < 16 * 40; i += 32) tile[i / 40][i % 40] = 1.0f;
    __syncthreads();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, &tile[0][0], 40);
    load_matrix_sync(b, &tile[0][16], 40);
    mma_sync(c, a, b, c);
    store_matrix_sync(out, c, 20, mem_row_major);
}
__global__ void odd_start(float* out) {
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    store_matrix_sync(out + 2, c, 16, mem_row_major);  // <- odd_start
}
__global__ void odd_stride(float* out) {
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    load_matrix_sync(a, (half*)out, 17);  // <- odd_stride
    out[512 + threadIdx.x] = a.x[0];
}
