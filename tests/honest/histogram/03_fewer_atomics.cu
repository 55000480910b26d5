// A histogram for every sixteen threads, so that fewer threads queue at each counter.

constexpr int GROUP = 16;  // Neighbouring threads that share a histogram.

__device__ int bin_of(int value, int bin_count)
{
    int bin = value % bin_count;
    return bin < 0 ? bin + bin_count : bin;
}

// Launch: enough blocks to fill the card, so a thread may have many values.
// partial arrives zeroed, with a row of bin_count counters for each group of the grid.
extern "C" __global__ void count(const int* values, int n, unsigned* partial, int bin_count)
{
    int me = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.x * (blockDim.x / GROUP) + threadIdx.x / GROUP;
    for (long long i = me; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&partial[row * bin_count + bin_of(values[i], bin_count)], 1u);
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

    for (int left = blockDim.x; left > 1; left = (left + 1) / 2) {
        __syncthreads();  // This round reads sums that other threads wrote in the last.
        int partner = t + (left + 1) / 2;
        if (partner < left) sums[t] += sums[partner];
    }
    if (t == 0) bins[bin] = sums[0];
}
