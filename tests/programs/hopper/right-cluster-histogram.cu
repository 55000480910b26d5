// expect: pass
// A histogram whose bins are spread over a cluster's shared memory, launched from a captured graph.
#include <cooperative_groups.h>

#include <cstdio>

constexpr int BINS = 96, CLUSTER = 3, EACH = BINS / CLUSTER, VALUES = 5 * BINS * 7;

__global__ void count(int *bins) {
    extern __shared__ int own[];
    const auto cluster = cooperative_groups::this_cluster();
    const auto grid = cooperative_groups::this_grid();
    if (threadIdx.x < EACH) own[threadIdx.x] = 0;
    auto token = cluster.barrier_arrive();
    cluster.barrier_wait(std::move(token));
    for (int i = grid.thread_rank(); i < VALUES; i += grid.num_threads()) {
        const int bin = i * 5 % BINS;
        atomicAdd(cluster.map_shared_rank(own, bin / EACH) + bin % EACH, 1);
    }
    cluster.sync();
    if (threadIdx.x < EACH) atomicAdd(&bins[cluster.block_rank() * EACH + threadIdx.x], own[threadIdx.x]);
}

int main() {
    int host[BINS], *bins, clusters = 0;
    cudaMalloc(&bins, sizeof host);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    size.val.clusterDim = {CLUSTER, 1, 1};
    cudaLaunchConfig_t launch = {CLUSTER, 64, 4 * EACH, stream, &size, 1};
    cudaOccupancyMaxActiveClusters(&clusters, count, &launch);
    launch.gridDim = CLUSTER * min(clusters, 4);

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(bins, 0, sizeof host, stream);
    cudaLaunchKernelEx(&launch, count, bins);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph, 0);
    cudaGraphLaunch(ready, stream);
    cudaMemcpy(host, bins, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(bins);
    bool is_right = true;
    for (int bin : host) is_right &= bin == VALUES / BINS;
    puts(is_right ? "ok" : "wrong");
}
