// expect: use-after-free
// The stream is destroyed inside the loop that uses it.
#include <cstdio>

__global__ void nothing() {}

int main() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    for (int i = 0; i < 2; i++) {
        nothing<<<1, 1, 0, stream>>>();  // <-
        cudaStreamDestroy(stream);
    }
}
