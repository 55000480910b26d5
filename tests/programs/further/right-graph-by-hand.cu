// expect: pass
// A diamond of nodes with a host node, a changed parameter, and the same graph as another's child.
#include <cstdio>

__global__ void add(int *v, int k) { v[threadIdx.x] += k; }
static int *result, total;
static void tally(void *) {
    for (int i = 0; i < 64; i++) total += result[i];
}

int main() {
    int *v;
    cudaMalloc(&v, 64 * sizeof(int));
    cudaMallocHost(&result, 64 * sizeof(int));
    cudaGraph_t graph, outer;
    cudaGraphNode_t clear, halves[2], copy, host, child;
    cudaGraphCreate(&graph, 0);

    cudaMemsetParams fill = {v, 0, 1, sizeof(int), 64, 1};
    cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &fill);
    int *half, k = 2;
    void *arguments[] = {&half, &k};
    cudaKernelNodeParams kernel = {(void *)add, 1, 32, 0, arguments, nullptr};
    for (int i = 0; i < 2; i++) {
        half = v + 32 * i;
        cudaGraphAddKernelNode(&halves[i], graph, &clear, 1, &kernel);
    }
    cudaGraphAddMemcpyNode1D(&copy, graph, halves, 2, result, v, 64 * sizeof(int), cudaMemcpyDeviceToHost);
    cudaHostNodeParams call = {tally, nullptr};
    cudaGraphAddHostNode(&host, graph, nullptr, 0, &call);
    cudaGraphAddDependencies(graph, &copy, &host, 1);

    cudaGraphExec_t ready, ready_outer;
    cudaGraphInstantiate(&ready, graph, nullptr, nullptr, 0);
    cudaGraphLaunch(ready, 0);
    k = 4;
    cudaGraphExecKernelNodeSetParams(ready, halves[1], &kernel);
    cudaGraphLaunch(ready, 0);
    cudaGraphCreate(&outer, 0);
    cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph);
    cudaGraphInstantiate(&ready_outer, outer);
    cudaGraphLaunch(ready_outer, 0);
    cudaDeviceSynchronize();

    size_t nodes;
    cudaGraphGetNodes(graph, nullptr, &nodes);
    puts(total == 64 * 3 + 32 * (3 + 5) + 64 * 3 && nodes == 5 && !cudaGetLastError() ? "ok" : "wrong");
}
