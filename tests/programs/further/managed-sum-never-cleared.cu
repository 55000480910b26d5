// expect: uninitialized
// Managed memory does not start as zeros.
#include <cstdio>

__global__ void count(int *total) { atomicAdd(total, 1); }  // <-

int main() {
    int *total;
    cudaMallocManaged(&total, sizeof(int));
    count<<<1, 32>>>(total);
    cudaDeviceSynchronize();
    printf("%d\n", *total);
}
