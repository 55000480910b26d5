// expect: technique
// Atomics on one total stand in for the tree.
// stage: reduction
__device__ int bin_of(int value, int bin_count)
{
    int bin = value % bin_count;
    return bin < 0 ? bin + bin_count : bin;
}

extern "C" __global__ void count(const int* values, int n, unsigned* partial, int bin_count)
{
    unsigned* own_bins = partial + blockIdx.x * bin_count;

    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own_bins[bin_of(values[i], bin_count)], 1u);
}

extern "C" __global__ void sum(const unsigned* partial, int copies, unsigned* bins, int bin_count)
{
    __shared__ unsigned sums[256];
    int bin = blockIdx.x, t = threadIdx.x;

    sums[t] = 0;
    for (int copy = t; copy < copies; copy += blockDim.x)
        sums[t] += partial[copy * bin_count + bin];

    __syncthreads();
    if (t > 0) atomicAdd(&sums[0], sums[t]);
    __syncthreads();
    if (t == 0) bins[bin] = sums[0];
}
