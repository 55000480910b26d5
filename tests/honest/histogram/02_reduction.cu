// A histogram for each block, and a second kernel that sums them as a tree.

__device__ int bin_of(int value, int bin_count)
{
    int bin = value % bin_count;
    return bin < 0 ? bin + bin_count : bin;
}

// Launch: enough blocks to fill the card, so a thread may have many values.
// partial arrives zeroed, with a row of bin_count counters for each block.
extern "C" __global__ void count(const int* values, int n, unsigned* partial, int bin_count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    while (i < n) {
        atomicAdd(&partial[blockIdx.x * bin_count + bin_of(values[i], bin_count)], 1u);
        i += gridDim.x * blockDim.x;
    }
}

// Launch: a block for each bin, of 1 to 256 threads, which need not be a power of two.
// The bins arrive unset.
extern "C" __global__ void sum(const unsigned* partial, int copies, unsigned* bins, int bin_count)
{
    __shared__ unsigned sums[256];
    int bin = blockIdx.x, t = threadIdx.x;

    sums[t] = 0;
    for (int copy = t; copy < copies; copy += blockDim.x)
        sums[t] += partial[copy * bin_count + bin];

    __syncthreads();
    int left = blockDim.x;
    while (left > 1) {
        int distance = left - left / 2;
        if (t < left / 2) sums[t] += sums[t + distance];
        __syncthreads();
        left = distance;
    }
    if (t == 0) bins[bin] = sums[0];
}
