// expect: wrong-result
// Blocks draw their tile from a counter that nobody resets, so a second launch stores nothing.
__device__ unsigned next_tile;

extern "C" __global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ unsigned tile;
    if (threadIdx.x + threadIdx.y == 0) tile = atomicAdd(&next_tile, 1u);  // <-
    __syncthreads();
    int row = tile / gridDim.x * 16 + threadIdx.y, col = tile % gridDim.x * 16 + threadIdx.x;
    if (row >= m || col >= n) return;
    float sum = 0;
    for (int p = 0; p < k; p++) sum += a[row * k + p] * b[p * n + col];
    c[row * n + col] = sum;
}
