// Add two arrays, with one thread for each element.
//
// Launch: 256 threads a block, and exactly as many threads as each array has elements.

extern "C" __global__ void add(const float* a, const float* b, float* c)
{
    // TODO: work out which element is this thread's, and set that element of c to the sum
    // of the same elements of a and b.
    // BEGIN SOLUTION
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
    // END SOLUTION
}
