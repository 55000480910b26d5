// expect: race
// The default stream does not wait for a non-blocking one.
#include <cstdio>

__global__ void fill(int *v) { v[threadIdx.x] = 1; }

int main() {
    int *v, host[32];
    cudaMalloc(&v, sizeof host);
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    fill<<<1, 32, 0, stream>>>(v);
    cudaMemcpy(host, v, sizeof host, cudaMemcpyDeviceToHost);  // <-
}
