// expect: race
// Two nodes write the same array, and neither depends on the other.
#include <cstdio>

__global__ void fill(int *v) { v[threadIdx.x] = 1; }

int main() {
    int *v;
    cudaMalloc(&v, 32 * sizeof(int));
    cudaGraph_t graph;
    cudaGraphNode_t clear, kernel;
    cudaGraphCreate(&graph, 0);
    cudaMemsetParams zeros = {v, 0, 0, sizeof(int), 32, 1};
    cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &zeros);
    void *arguments[] = {&v};
    cudaKernelNodeParams launch = {(void *)fill, 1, 32, 0, arguments, nullptr};
    cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch);  // <-
    cudaGraphExec_t ready;
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, 0);
    cudaDeviceSynchronize();
}
