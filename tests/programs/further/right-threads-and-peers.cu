// expect: pass
// A host thread for each device, with a variable that each device has its own copy of.
#include <cstdio>
#include <thread>
#include <vector>

__constant__ int factor;
__global__ void scale(int *v) { v[threadIdx.x] = factor * threadIdx.x; }
__global__ void gather(int *total, const int *v) { atomicAdd(total, v[threadIdx.x]); }

int main() {
    int devices, expected = 0, found, *total, *copy;
    cudaGetDeviceCount(&devices);
    std::vector<int *> parts(devices);
    std::vector<std::thread> threads;
    for (int d = 0; d < devices; d++)
        threads.emplace_back([&parts, d] {
            const int own = d + 1;
            cudaSetDevice(d);
            cudaMalloc(&parts[d], 32 * sizeof(int));
            cudaMemcpyToSymbol(factor, &own, sizeof own);
            scale<<<1, 32, 0, cudaStreamPerThread>>>(parts[d]);
            cudaStreamSynchronize(cudaStreamPerThread);
        });
    for (std::thread &thread : threads) thread.join();

    cudaMalloc(&total, sizeof(int)), cudaMalloc(&copy, 32 * sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    for (int d = 0; d < devices; d++) {
        int is_peer;
        cudaDeviceCanAccessPeer(&is_peer, 0, d);
        const bool reads_directly = is_peer && d % 2;
        if (reads_directly) cudaDeviceEnablePeerAccess(d, 0);
        else cudaMemcpyPeer(copy, 0, parts[d], d, 32 * sizeof(int));
        gather<<<1, 32>>>(total, reads_directly ? parts[d] : copy);
        expected += (d + 1) * 496;
    }
    cudaMemcpy(&found, total, sizeof found, cudaMemcpyDeviceToHost);
    puts(found == expected && !cudaGetLastError() ? "ok" : "wrong");
}
