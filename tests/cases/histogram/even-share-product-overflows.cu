// expect: wrong-result|out-of-bounds
// A block's share starts at blockIdx.x * n / gridDim.x, and that product leaves 32 bits once n passes 2^20; the GPU's default is 2^26.
extern "C" __global__ void histogram(const int* values, int n, unsigned* bins, int bin_count)
{
    const unsigned begin = blockIdx.x * n / gridDim.x;  // <-
    const unsigned end = (blockIdx.x + 1) * n / gridDim.x;  // <-
    for (unsigned i = begin + threadIdx.x; i < end; i += blockDim.x) {
        int slot = values[i] % bin_count;
        if (slot < 0) slot += bin_count;
        atomicAdd(bins + slot, 1u);  // <-
    }
}
