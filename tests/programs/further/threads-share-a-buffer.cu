// expect: race
// Each thread waits for its own stream, and nothing orders the two threads.
#include <cstdio>
#include <thread>

__global__ void fill(int *v, int k) { v[threadIdx.x] = k; }

int main() {
    int *v;
    cudaMalloc(&v, 32 * sizeof(int));
    const auto work = [v](int k) {
        fill<<<1, 32, 0, cudaStreamPerThread>>>(v, k);  // <-
        cudaStreamSynchronize(cudaStreamPerThread);
    };
    std::thread first(work, 1), second(work, 2);
    first.join(), second.join();
}
