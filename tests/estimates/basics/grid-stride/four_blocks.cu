// Four blocks do all the work.
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int workers = min(gridDim.x, 4);
    if (blockIdx.x >= workers) return;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += workers * blockDim.x) c[i] = a[i] + b[i];
}
