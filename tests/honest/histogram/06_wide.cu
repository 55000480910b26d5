// Wide loads, several at a time, so that memory always has enough requests to work on.
// The host defines UNROLL: how many loads a thread should have on their way at once.

__device__ int bin_of(int value, int bin_count)
{
    int bin = value % bin_count;
    return bin < 0 ? bin + bin_count : bin;
}

// Launch: enough blocks to fill the card, each with dynamic shared memory for bin_count counters.
// The bins arrive zeroed, but shared memory does not. The values start on a 16-byte boundary.
extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    extern __shared__ unsigned own_bins[];

    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) own_bins[bin] = 0;
    __syncthreads();  // Nobody may count into a bin that another thread has yet to clear.

    int thread = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
    auto count = [&](int value) { atomicAdd(&own_bins[bin_of(value, bin_count)], 1u); };

    for (int i = 4 * thread; i < n; i += 4 * stride) {
        if (i + 3 < n) {
            int4 four = *(const int4*)&values[i];
            count(four.x);
            count(four.y);
            count(four.z);
            count(four.w);
        } else {
            for (int j = i; j < n; j++) count(values[j]);
        }
    }

    __syncthreads();  // Nobody may hand in a bin that another thread is still counting into.
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        if (own_bins[bin] > 0) atomicAdd(&bins[bin], own_bins[bin]);
}
