// One rank's rows of c = a b, a panel of b at a time, as the panels arrive by broadcast.
//
// a is this rank's m x k rows, and c its m x n. b holds only rows first .. first + depth - 1 of the
// whole b, from its start. The panels come in order, and c is unset before the one with first = 0.
// Launch: blocks of 256 threads, one for each 128 x 128 tile of c.

constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 16;  // a block's share of the work
constexpr int THREAD_M = 8, THREAD_N = 8;               // a thread's share of c
constexpr int BLOCK_SIZE = (TILE_M / THREAD_M) * (TILE_N / THREAD_N);

// The element at (row, col) of a matrix whose rows lie `stride` apart, or zero past its edge.
__device__ float load(const float* matrix, int stride, int rows, int cols, int row, int col)
{
    return row < rows && col < cols ? matrix[row * stride + col] : 0;
}

// Adds to sum the patch at (y, x), in the tile at (top, left), of an m x depth a times a depth x n b.
__device__ void multiply(float sum[THREAD_M][THREAD_N], const float* a, int a_stride, const float* b,
                         int m, int n, int depth, int top, int left, int y, int x)
{
    __shared__ float a_tile[TILE_M][TILE_K];
    __shared__ float b_tile[TILE_K][TILE_N];

    for (int k0 = 0; k0 < depth; k0 += TILE_K) {
        for (int i = threadIdx.x; i < TILE_M * TILE_K; i += BLOCK_SIZE) {
            int row = i / TILE_K, p = i % TILE_K;
            a_tile[row][p] = load(a, a_stride, m, depth, top + row, k0 + p);
        }
        for (int i = threadIdx.x; i < TILE_K * TILE_N; i += BLOCK_SIZE) {
            int p = i / TILE_N, col = i % TILE_N;
            b_tile[p][col] = load(b, n, depth, n, k0 + p, left + col);
        }
        __syncthreads();  // The tiles are full before anyone reads them.

#pragma unroll
        for (int p = 0; p < TILE_K; p++) {
            float a_part[THREAD_M], b_part[THREAD_N];
            for (int i = 0; i < THREAD_M; i++) a_part[i] = a_tile[y + i][p];
            for (int j = 0; j < THREAD_N; j++) b_part[j] = b_tile[p][x + j];
            for (int i = 0; i < THREAD_M; i++)
                for (int j = 0; j < THREAD_N; j++) sum[i][j] += a_part[i] * b_part[j];
        }
        __syncthreads();  // Everyone has read the tiles before anyone refills them.
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
matmul(const float* a, const float* b, float* c, int m, int n, int k, int first, int depth)
{
    int top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    // This thread's sums are for the THREAD_M x THREAD_N patch at (y, x) in the block's tile.
    int y = threadIdx.x / (TILE_N / THREAD_N) * THREAD_M;
    int x = threadIdx.x % (TILE_N / THREAD_N) * THREAD_N;

    float sum[THREAD_M][THREAD_N] = {};
    if (first > 0)
        for (int i = 0; i < THREAD_M; i++)
            for (int j = 0; j < THREAD_N; j++)
                if (top + y + i < m && left + x + j < n) sum[i][j] = c[(top + y + i) * n + left + x + j];
    multiply(sum, &a[first], k, b, m, n, depth, top, left, y, x);
    for (int i = 0; i < THREAD_M; i++)
        for (int j = 0; j < THREAD_N; j++)
            if (top + y + i < m && left + x + j < n) c[(top + y + i) * n + left + x + j] = sum[i][j];
}
