// Add two arrays of any length.
//
// Launch: 256 threads a block, and enough blocks to cover the n elements.
// The last block may have threads to spare.

extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i > n - 1) return;
    c[i] = b[i] + a[i];
}
