// expect: out-of-bounds
// The optimiser erases this store, and the unoptimised build shows it.
#include <cstdio>

__global__ void sum(int *out) {
    int own[4];
    for (int i = 0; i <= 4; i++) own[i] = i;  // <-
    *out = own[0] + own[3];
}

int main() {
    int *out;
    cudaMalloc(&out, sizeof(int));
    sum<<<1, 1>>>(out);
    cudaDeviceSynchronize();
}
