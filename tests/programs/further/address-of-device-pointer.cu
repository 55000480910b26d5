// expect: bad-copy
// The `&` that cudaMalloc needs is given to the copy too.
#include <cstdio>

int main() {
    int *device, value = 3;
    cudaMalloc(&device, sizeof value);
    cudaMemcpy(&device, &value, sizeof value, cudaMemcpyHostToDevice);  // <-
}
