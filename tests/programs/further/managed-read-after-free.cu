// expect: use-after-free
// The result is printed after its memory is freed.
#include <cstdio>

int main() {
    int *result;
    cudaMallocManaged(&result, sizeof(int));
    *result = 1;
    cudaFree(result);
    printf("%d\n", *result);  // <-
}
