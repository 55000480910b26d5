// expect: refused-launch
__global__ void __cluster_dims__(2) pairs() {}

int main() {
    pairs<<<5, 32>>>();  // <-
    cudaDeviceSynchronize();
}
