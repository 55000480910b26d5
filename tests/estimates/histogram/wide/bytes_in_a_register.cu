// A thread counts the first eight bins in the bytes of one 64-bit register, and empties it into shared
// memory before a byte can overflow.

constexpr int PACKED = 8, MOST_HELD = 252;

extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    extern __shared__ unsigned own_bins[];

    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) own_bins[bin] = 0;
    __syncthreads();

    unsigned long long packed = 0;
    auto count = [&](int value) {
        int bin = value % bin_count;
        if (bin < 0) bin += bin_count;
        if (bin < PACKED) packed += 1ull << 8 * bin;
        else atomicAdd(&own_bins[bin], 1u);
    };
    auto empty = [&] {
        for (int bin = 0; packed != 0; bin++, packed >>= 8)
            atomicAdd(&own_bins[bin], unsigned(packed & 255));
    };

    int thread = blockIdx.x * blockDim.x + threadIdx.x, held = 0;
    for (int i = thread; i < n / 2; i += gridDim.x * blockDim.x) {
        int2 pair = reinterpret_cast<const int2*>(values)[i];
        count(pair.x);
        count(pair.y);
        held += 2;
        if (held == MOST_HELD) {
            empty();
            held = 0;
        }
    }
    if (thread == 0 && n % 2 == 1) count(values[n - 1]);
    empty();

    __syncthreads();
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        if (own_bins[bin] > 0) atomicAdd(&bins[bin], own_bins[bin]);
}
