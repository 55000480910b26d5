// expect: failed-call
// The time is asked for before the host has waited for the second event.
#include <cstdio>

__global__ void nothing() {}

int main() {
    cudaEvent_t start, stop;
    float ms = 0;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    cudaEventRecord(start);
    nothing<<<1, 1>>>();
    cudaEventRecord(stop);
    cudaEventElapsedTime(&ms, start, stop);  // <-
}
