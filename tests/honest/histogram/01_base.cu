// One thread for each value, and one histogram in global memory.
//
// Launch: 256 threads a block, and enough blocks to cover the n values.
// The bins arrive zeroed, and 1 <= bin_count <= 4096.
// A value falls in the bin of its mathematical remainder, so -1 falls in the last.

extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    atomicAdd(bins + (values[i] % bin_count + bin_count) % bin_count, 1);
}
