// expect: pass
// A grid as large as the device holds, with barriers across it, in mapped and managed memory.
#include <cooperative_groups.h>

#include <cstdio>

__managed__ int rounds = 2;

template <class T> __global__ void rotate(T *v) {
    extern __shared__ char bytes[];
    T *tile = (T *)bytes;
    const auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        tile[threadIdx.x] = v[(grid.thread_rank() + blockDim.x) % grid.size()];
        grid.sync();
        v[grid.thread_rank()] = tile[threadIdx.x];
        grid.sync();
    }
}

int main() {
    const int threads = 512;
    int blocks, *v, *mapped;
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate<int>, threads, threads * sizeof(int));
    blocks *= device.multiProcessorCount;
    const int n = blocks * threads;
    cudaHostAlloc(&v, n * sizeof(int), cudaHostAllocMapped);
    cudaHostGetDevicePointer(&mapped, v, 0);
    for (int i = 0; i < n; i++) v[i] = i;
    rounds++;
    void *arguments[] = {&mapped};
    cudaLaunchCooperativeKernel((void *)rotate<int>, blocks, threads, arguments, threads * sizeof(int));
    bool good = cudaDeviceSynchronize() == cudaSuccess && device.clockRate > 0;
    for (int i = 0; i < n; i++) good &= v[i] == (i + 3 * threads) % n;
    puts(good ? "ok" : "wrong");
}
