// expect: host-pointer
#include "tile.h"

int main() {
    alignas(16) static int matrix[512];
    store_sevens<<<1, 1>>>(map_of(matrix, 32), 0);  // <-
}
