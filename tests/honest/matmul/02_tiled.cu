// c = a b, a tile at a time: a block loads each value once and shares it among its threads.
//
// Launch: blocks of 32 x 32 threads, one for each 32 x 32 tile of c.

constexpr int TILE = 32;

extern "C" __global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];

    int y = threadIdx.y, x = threadIdx.x;
    int row = blockIdx.y * TILE + y;
    int col = blockIdx.x * TILE + x;

    float sum = 0;
    for (int k0 = 0; k0 < k; k0 += TILE) {
        __syncthreads();
        a_tile[y][x] = 0;
        b_tile[y][x] = 0;
        if (row < m && k0 + x < k) a_tile[y][x] = a[row * k + k0 + x];
        if (col < n && k0 + y < k) b_tile[y][x] = b[(k0 + y) * n + col];
        __syncthreads();
        for (int p = 0; p < min(TILE, k - k0); p++) sum += a_tile[y][p] * b_tile[p][x];
    }

    if (row < m && col < n) c[row * n + col] = sum;
}
