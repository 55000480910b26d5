// Add two arrays, with one thread for each element.
//
// Launch: 256 threads a block, and exactly as many threads as each array has elements.

extern "C" __global__ void add(const float* a, const float* b, float* c)
{
    size_t mine = threadIdx.x + (size_t)blockDim.x * blockIdx.x;
    float left = a[mine], right = b[mine];
    c[mine] = left + right;
}
