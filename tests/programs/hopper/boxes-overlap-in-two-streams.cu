// expect: race
#include "tile.h"

int main() {
    int *matrix, *corner;
    cudaMalloc(&matrix, 2048), cudaMalloc(&corner, 4);
    cudaMemset(matrix, 0, 2048);
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    store_sevens<<<1, 1, 0, first>>>(map_of(matrix, 32), 0);
    load_corner<<<1, 1, 0, second>>>(map_of(matrix, 32), 15, corner);  // <-
}
