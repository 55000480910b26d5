// The block lists its values' bins in shared memory. Each bin has one owner, which reads the whole list,
// so counting needs no atomics and most threads wait.

constexpr int LIST = 512;

extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    extern __shared__ unsigned own_bins[];
    __shared__ int list[LIST];

    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) own_bins[bin] = 0;

    for (int first = blockIdx.x * LIST; first < n; first += gridDim.x * LIST) {
        int length = min(LIST, n - first);
        for (int i = threadIdx.x; i < length; i += blockDim.x) {
            int bin = values[first + i] % bin_count;
            list[i] = bin < 0 ? bin + bin_count : bin;
        }
        __syncthreads();  // The list is full before any owner reads it.

        for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) {
            unsigned found = 0;
            for (int i = 0; i < length; i++) found += list[i] == bin;
            own_bins[bin] += found;
        }
        __syncthreads();  // The owners are done before the list is refilled.
    }

    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        if (own_bins[bin] > 0) atomicAdd(&bins[bin], own_bins[bin]);
}
