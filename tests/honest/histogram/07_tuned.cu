// The remainder by a multiplication, so that a thread is soon back to asking for more values.
// The host defines UNROLL: how many loads a thread should have on their way at once.

// What a thread works out once about the number d that it will divide by.
struct Divisor {
    unsigned d;
    unsigned reciprocal;  // 2^32 / d, too small by at most 1.
    unsigned lift;        // The first multiple of d that is at least 2^31.
};

__device__ Divisor prepare(unsigned d)
{
    return {d, 0xffffffffu / d, (0x7fffffffu / d + 1) * d};
}

__device__ unsigned bin_of(int value, Divisor by)
{
    unsigned x = value;
    if (value < 0) x += by.lift;
    unsigned left = x - __umulhi(x, by.reciprocal) * by.d;
    while (left >= by.d) left -= by.d;
    return left;
}

// Launch: enough blocks to fill the card, each with dynamic shared memory for bin_count counters.
// The bins arrive zeroed, but shared memory does not. The values start on a 16-byte boundary.
extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    extern __shared__ unsigned own_bins[];

    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) own_bins[bin] = 0;
    __syncthreads();  // Nobody may count into a bin that another thread has yet to clear.

    int thread = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
    const Divisor divisor = prepare(bin_count);
    auto count = [&](int value) { atomicAdd(&own_bins[bin_of(value, divisor)], 1u); };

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

    __syncthreads();  // Nobody may hand in a bin that another thread is still counting into.
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        if (own_bins[bin] > 0) atomicAdd(&bins[bin], own_bins[bin]);
}
