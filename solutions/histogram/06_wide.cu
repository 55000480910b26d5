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

    // TODO: count the values, loading four at a time as an int4. n need not be a multiple of four.
    // BEGIN SOLUTION
    const int4* quads = reinterpret_cast<const int4*>(values);
    int quad_count = n / 4;

    // In each turn a block takes one unbroken piece, of UNROLL quads for each thread.
    int start = blockIdx.x * blockDim.x * UNROLL + threadIdx.x;
    for (int first = start; first < quad_count; first += UNROLL * stride) {
        // Ask for all of them before using any, so that their waits overlap.
        int4 held[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u)
            if (first + u * blockDim.x < quad_count) held[u] = quads[first + u * blockDim.x];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u)
            if (first + u * blockDim.x < quad_count) {
                count(held[u].x);
                count(held[u].y);
                count(held[u].z);
                count(held[u].w);
            }
    }

    // Up to three values are left over.
    if (thread < n % 4) count(values[4 * quad_count + thread]);
    // END SOLUTION

    __syncthreads();  // Nobody may hand in a bin that another thread is still counting into.
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        if (own_bins[bin] > 0) atomicAdd(&bins[bin], own_bins[bin]);
}
