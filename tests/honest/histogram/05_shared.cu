// A histogram for each block, in shared memory, where an atomic does not leave the multiprocessor.

__device__ int bin_of(int value, int bin_count)
{
    int bin = value % bin_count;
    return bin < 0 ? bin + bin_count : bin;
}

// Launch: enough blocks to fill the card, each with dynamic shared memory for bin_count counters.
// The bins arrive zeroed, but shared memory does not.
extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    extern __shared__ unsigned counts[];
    for (int b = threadIdx.x; b < bin_count; b += blockDim.x) counts[b] = 0;
    __syncthreads();

    // Each block takes one unbroken piece of the values.
    int piece = (n + gridDim.x - 1) / gridDim.x;
    int begin = blockIdx.x * piece, end = min(n, begin + piece);
    for (int i = begin + threadIdx.x; i < end; i += blockDim.x)
        atomicAdd(&counts[bin_of(values[i], bin_count)], 1u);
    __syncthreads();

    for (int b = threadIdx.x; b < bin_count; b += blockDim.x) atomicAdd(&bins[b], counts[b]);
}
