// The running sum is kept in c itself.
extern "C" __global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || col >= n) return;
    c[row * n + col] = 0;
    for (int p = 0; p < k; p++) c[row * n + col] += a[row * k + p] * b[p * n + col];
}
