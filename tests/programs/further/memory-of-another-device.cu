// expect: device-pointer
// The memory was allocated before the device was chosen.
#include <cstdio>

__global__ void fill(int *v) { v[threadIdx.x] = 1; }

int main() {
    int *v;
    cudaMalloc(&v, 32 * sizeof(int));
    cudaSetDevice(1);
    fill<<<1, 32>>>(v);  // <-
    cudaDeviceSynchronize();
}
