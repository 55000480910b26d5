// A block takes a vote on each bin, and one thread hands in the count.
extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int own = i < n ? (values[i] % bin_count + bin_count) % bin_count : -1;
    for (int bin = 0; bin < bin_count; bin++) {
        int count = __syncthreads_count(own == bin);
        if (threadIdx.x == 0 && count > 0) atomicAdd(&bins[bin], count);
    }
}
