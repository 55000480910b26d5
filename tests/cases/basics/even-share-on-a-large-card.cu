// expect: wrong-result|race
// A block's share starts at a product that leaves 32 bits with a large card's blocks.
// stage: grid-stride
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int first = blockIdx.x * blockDim.x + threadIdx.x;

    unsigned begin = blockIdx.x * n / gridDim.x, end = (blockIdx.x + 1) * n / gridDim.x;  // <-
    for (unsigned i = begin + threadIdx.x; i < end; i += blockDim.x) c[i] = a[i] + b[i];
}
