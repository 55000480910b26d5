// expect: pass
// The matrix is in pinned memory, which the kernels know of only through their maps.
#include "tile.h"

int main() {
    int *matrix, *corner;
    cudaMallocHost(&matrix, 2048), cudaMallocHost(&corner, 4);
    for (int i = 0; i < 512; i++) matrix[i] = i;
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    store_sevens<<<1, 1, 0, first>>>(map_of(matrix, 32), 0);
    load_corner<<<1, 1, 0, second>>>(map_of(matrix, 32), 16, corner);
    cudaDeviceSynchronize();
    puts(matrix[255] == 7 && matrix[256] == 256 && *corner == 256 ? "ok" : "wrong");
}
