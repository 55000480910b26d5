// The tiles hold floats, and each product is taken in double precision.
extern "C" __global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ float a_tile[32][33], b_tile[32][33];
    int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * 32 + y, col = blockIdx.x * 32 + x;
    double sum = 0;
    for (int k0 = 0; k0 < k; k0 += 32) {
        a_tile[y][x] = row < m && k0 + x < k ? a[row * k + k0 + x] : 0;
        b_tile[x][y] = k0 + y < k && col < n ? b[(k0 + y) * n + col] : 0;
        __syncthreads();
        for (int p = 0; p < 32; p++) sum += (double)a_tile[y][p] * b_tile[x][p];
        __syncthreads();
    }
    if (row < m && col < n) c[row * n + col] = sum;
}
