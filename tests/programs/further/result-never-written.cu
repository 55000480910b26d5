// expect: uninitialized
// The grid is rounded down, and the host reads the elements that no thread wrote.
#include <cstdio>

__global__ void number(int *v) { v[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

int main() {
    int *device, host[100], sum = 0;
    cudaMalloc(&device, sizeof host);
    number<<<100 / 32, 32>>>(device);
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 100; i++) sum += host[i];  // <-
    printf("%d\n", sum);
}
