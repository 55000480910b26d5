// expect: use-after-free
#include "tile.h"

int main() {
    int *matrix;
    cudaMalloc(&matrix, 2048);
    const CUtensorMap map = map_of(matrix, 32);
    cudaFree(matrix);
    store_sevens<<<1, 1>>>(map, 0);  // <-
}
