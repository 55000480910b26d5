// expect: technique
// The next tiles are fetched early, but stored before the products, which makes the warp wait for them.
// stage: buffered
constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 16;
constexpr int THREAD_M = 8, THREAD_N = 8;             
constexpr int BLOCK_SIZE = (TILE_M / THREAD_M) * (TILE_N / THREAD_N);

constexpr int GAP_M = TILE_M / THREAD_M * 4, GAP_N = TILE_N / THREAD_N * 4;

struct __align__(16) Tiles {
    float a[TILE_K][TILE_M + 4];
    float b[TILE_K][TILE_N];
};

template <int ROWS, int COLS>
struct Share {
    static constexpr int STEP = BLOCK_SIZE * 4 / COLS;
    int row = threadIdx.x * 4 / COLS, col = threadIdx.x * 4 % COLS;
    float4 values[ROWS / STEP];

    __device__ void fetch(const float* corner, int stride)
    {
        for (int i = 0; i < ROWS / STEP; i++)
            values[i] = *(const float4*)&corner[(row + i * STEP) * stride + col];
    }

    __device__ void store(float (&tile)[ROWS][COLS])
    {
        for (int i = 0; i < ROWS / STEP; i++) *(float4*)&tile[row + i * STEP][col] = values[i];
    }

    __device__ void store_transposed(float (&tile)[COLS][ROWS + 4])
    {
        for (int i = 0; i < ROWS / STEP; i++) {
            tile[col + 0][row + i * STEP] = values[i].x;
            tile[col + 1][row + i * STEP] = values[i].y;
            tile[col + 2][row + i * STEP] = values[i].z;
            tile[col + 3][row + i * STEP] = values[i].w;
        }
    }
};

struct __align__(16) Parts {
    float a[THREAD_M], b[THREAD_N];

    __device__ void read(const Tiles& tiles, int p, int y, int x)
    {
        for (int i = 0; i < THREAD_M / 4; i++)
            *(float4*)&a[4 * i] = *(const float4*)&tiles.a[p][y + i * GAP_M];
        for (int j = 0; j < THREAD_N / 4; j++)
            *(float4*)&b[4 * j] = *(const float4*)&tiles.b[p][x + j * GAP_N];
    }

    __device__ void add_products(float (&sum)[THREAD_M][THREAD_N]) const
    {
        for (int i = 0; i < THREAD_M; i++)
            for (int j = 0; j < THREAD_N; j++) sum[i][j] += a[i] * b[j];
    }
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ Tiles tiles[2];

    int top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    int a_stride = (k + TILE_K - 1) / TILE_K * TILE_K, b_stride = gridDim.x * TILE_N;
    int y = threadIdx.x / (TILE_N / THREAD_N) * 4;
    int x = threadIdx.x % (TILE_N / THREAD_N) * 4;

    Share<TILE_M, TILE_K> a_share;
    Share<TILE_K, TILE_N> b_share;
    auto fetch = [&](int k0) {
        a_share.fetch(&a[top * a_stride + k0], a_stride);
        b_share.fetch(&b[k0 * b_stride + left], b_stride);
    };
    auto store = [&](Tiles& to) {
        a_share.store_transposed(to.a);
        b_share.store(to.b);
    };

    float sum[THREAD_M][THREAD_N] = {};
    auto multiply = [&](const Tiles& from) {
#pragma unroll
        for (int p = 0; p < TILE_K; p++) {
            Parts parts;
            parts.read(from, p, y, x);
            parts.add_products(sum);
        }
    };

    fetch(0);
    store(tiles[0]);
    __syncthreads();
    for (int k0 = 0, now = 0; k0 < k; k0 += TILE_K, now ^= 1) {
        if (k0 + TILE_K < k) {
            fetch(k0 + TILE_K);
            store(tiles[now ^ 1]);
        }
        multiply(tiles[now]);
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < THREAD_M; i++)
        for (int j = 0; j < THREAD_N; j++) {
            int row = top + y + i / 4 * GAP_M + i % 4, col = left + x + j / 4 * GAP_N + j % 4;
            if (row < m && col < n) c[row * n + col] = sum[i][j];
        }
}

extern "C" __global__ void
pad(const float* from, int rows, int cols, float* to, int to_rows, int to_cols)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = i / to_cols, col = i % to_cols;
    if (row < to_rows) to[i] = row < rows && col < cols ? from[row * cols + col] : 0;
}
