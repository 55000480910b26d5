// One device's part of c = a b. The m rows are split over `parts` devices, and this is number `part`.
//
// a and c hold only this part's rows, from their start. b is whole.
// Launch: blocks of 256 threads, one for each 128 x 128 tile of this part of c.

constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 16;  // a block's share of the work
constexpr int THREAD_M = 8, THREAD_N = 8;               // a thread's share of c
constexpr int BLOCK_SIZE = (TILE_M / THREAD_M) * (TILE_N / THREAD_N);

// The element at (row, col), or zero past the matrix's edge.
__device__ float load(const float* matrix, int rows, int cols, int row, int col)
{
    return row < rows && col < cols ? matrix[row * cols + col] : 0;
}

// The `registers` kernel: the block computes its tile of an m x n product.
__device__ void multiply(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ float a_tile[TILE_M][TILE_K];
    __shared__ float b_tile[TILE_K][TILE_N];

    int top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    // This thread's sums are for the THREAD_M x THREAD_N patch at (y, x) in the block's tile.
    int y = threadIdx.x / (TILE_N / THREAD_N) * THREAD_M;
    int x = threadIdx.x % (TILE_N / THREAD_N) * THREAD_N;

    float sum[THREAD_M][THREAD_N] = {};
    for (int k0 = 0; k0 < k; k0 += TILE_K) {
        for (int i = threadIdx.x; i < TILE_M * TILE_K; i += BLOCK_SIZE) {
            int row = i / TILE_K, p = i % TILE_K;
            a_tile[row][p] = load(a, m, k, top + row, k0 + p);
        }
        for (int i = threadIdx.x; i < TILE_K * TILE_N; i += BLOCK_SIZE) {
            int p = i / TILE_N, col = i % TILE_N;
            b_tile[p][col] = load(b, k, n, k0 + p, left + col);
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

    for (int i = 0; i < THREAD_M; i++)
        for (int j = 0; j < THREAD_N; j++) {
            int row = top + y + i, col = left + x + j;
            if (row < m && col < n) c[row * n + col] = sum[i][j];
        }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
matmul(const float* a, const float* b, float* c, int m, int n, int k, int part, int parts)
{
    multiply(a, b, c, (m + parts - 1 - part) / parts, n, k);
}
