// Each thread takes a stretch of neighbouring elements, as it would on a CPU.
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int threads = gridDim.x * blockDim.x, each = (n + threads - 1) / threads;
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * each;
    for (int i = first; i < min(n, first + each); i++) c[i] = a[i] + b[i];
}
