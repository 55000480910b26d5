// expect: pass
// A node's parameters are changed, in the graph and after its instantiation. Its clusters stay.
#include <cstdio>

__global__ void measure(int *size) {
    if (blockIdx.x == 0) *size = __clusterSizeInBlocks();
}

int main() {
    int host[2], *sizes;
    cudaMalloc(&sizes, sizeof host);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    size.val.clusterDim = {2, 1, 1};
    const cudaLaunchConfig_t launch = {2, 1, 0, stream, &size, 1};
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaLaunchKernelEx(&launch, measure, nullptr);
    cudaStreamEndCapture(stream, &graph);

    cudaGraphNode_t node;
    size_t count = 1;
    cudaGraphGetNodes(graph, &node, &count);
    int *target = sizes;
    void *arguments[] = {&target};
    const cudaKernelNodeParams parameters = {(void *)measure, 4, 1, 0, arguments};
    cudaGraphKernelNodeSetParams(node, &parameters);
    cudaGraphExec_t ready;
    cudaGraphInstantiate(&ready, graph, 0);
    cudaGraphLaunch(ready, stream);
    target++;
    cudaGraphExecKernelNodeSetParams(ready, node, &parameters);
    cudaGraphLaunch(ready, stream);
    cudaMemcpy(host, sizes, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(sizes);
    puts(host[0] == 2 && host[1] == 2 ? "ok" : "wrong");
}
