// A thread keeps 32 values of one column of b in registers, and adds their products into 64 rows of c.
// So c is read and written again for every 32 steps along k.

constexpr int TILE = 128, DEPTH = 32, BLOCK_SIZE = 256, ROWS = TILE * TILE / BLOCK_SIZE;

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ float a_tile[TILE][DEPTH];

    int top = blockIdx.y * TILE, col = blockIdx.x * TILE + threadIdx.x % TILE;
    int first = threadIdx.x / TILE * ROWS, end = min(first + ROWS, m - top);

    for (int k0 = 0; k0 < k; k0 += DEPTH) {
        for (int i = threadIdx.x; i < TILE * DEPTH; i += BLOCK_SIZE) {
            int y = i / DEPTH, p = i % DEPTH;
            a_tile[y][p] = top + y < m && k0 + p < k ? a[(top + y) * k + k0 + p] : 0;
        }
        __syncthreads();  // The tile is full before anyone reads it.

        if (col < n) {
            float b_part[DEPTH];
#pragma unroll
            for (int p = 0; p < DEPTH; p++) b_part[p] = k0 + p < k ? b[(k0 + p) * n + col] : 0;

            for (int y = first; y < end; y++) {
                float sum = k0 == 0 ? 0 : c[(top + y) * n + col];
#pragma unroll
                for (int p = 0; p < DEPTH; p++) sum += a_tile[y][p] * b_part[p];
                c[(top + y) * n + col] = sum;
            }
        }
        __syncthreads();  // Everyone has read the tile before anyone refills it.
    }
}
