// expect: race
// The memory is freed in a stream that has not waited for the kernel.
#include <cstdio>

__global__ void fill(int *v) { v[threadIdx.x] = 1; }

int main() {
    int *v;
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaMallocAsync(&v, 32 * sizeof(int), first);
    fill<<<1, 32, 0, first>>>(v);
    cudaFreeAsync(v, second);  // <-
    cudaDeviceSynchronize();
}
