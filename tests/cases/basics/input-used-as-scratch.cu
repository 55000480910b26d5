// expect: wrong-result
// The sum is built in an input, so a second launch on the same arrays adds b twice.
// stage: guard
extern "C" __global__ void add(float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] += b[i];  // <-
}
