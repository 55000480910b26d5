// expect: pass
// A capture forks into a second stream, joins it again, and holds stream-ordered memory.
#include <cstdio>

__global__ void fill(int *v, int k) { v[threadIdx.x] = k; }
__global__ void sum(int *total, const int *a, const int *b) { atomicAdd(total, a[threadIdx.x] + b[threadIdx.x]); }

int main() {
    int *a, *b, *total;
    cudaMalloc(&a, 128);
    cudaMallocManaged(&total, sizeof(int));
    *total = 0;
    cudaStream_t first, second;
    cudaEvent_t fork, join;
    cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&fork), cudaEventCreate(&join);

    cudaGraphExec_t ready = nullptr;
    for (int k = 1; k <= 2; k++) {
        cudaGraph_t graph;
        cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
        cudaEventRecord(fork, first);
        cudaStreamWaitEvent(second, fork);
        fill<<<1, 32, 0, second>>>(a, k);
        cudaEventRecord(join, second);
        cudaMallocAsync(&b, 128, first);
        fill<<<1, 32, 0, first>>>(b, 10);
        cudaStreamWaitEvent(first, join);
        sum<<<1, 32, 0, first>>>(total, a, b);
        cudaFreeAsync(b, first);
        cudaStreamEndCapture(first, &graph);
        cudaGraphInstantiate(&ready, graph);
        for (int i = 0; i < 3; i++) cudaGraphLaunch(ready, first);
    }
    while (cudaStreamQuery(first) == cudaErrorNotReady) {}
    puts(*total == 3 * 32 * (11 + 12) && !cudaGetLastError() ? "ok" : "wrong");
}
