// Each thread counts the first bins in an array of its own, which lies in local memory.
extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    constexpr int OWN = 16;
    unsigned own[OWN] = {};
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int bin = (values[i] % bin_count + bin_count) % bin_count;
        if (bin < OWN) own[bin]++;
        else atomicAdd(&bins[bin], 1u);
    }
    for (int bin = 0; bin < min(OWN, bin_count); bin++) {
        unsigned sum = own[bin];
        for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
        if (threadIdx.x % 32 == 0) atomicAdd(&bins[bin], sum);
    }
}
