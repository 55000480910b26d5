// c = a b, with a compact tile of c for each warp and up to 16 x 8 sums for each thread.
//
// a and b arrive padded with zeros to whole tiles. c is m x n.
// Launch: blocks of 128 threads, one for each 128 x 128 tile of c. Where that would leave
// multiprocessors idle, the host launches `matmul_small` instead, on tiles of 64 x 128.

constexpr int TILE_N = 128, TILE_K = 8;   // a block's share of the work; TILE_M is 128 or 64
constexpr int WARPS_M = 2, WARPS_N = 2;   // a block's warps, as a grid over its tile
constexpr int LANES_M = 4, LANES_N = 8;   // a warp's lanes, as a grid over its tile
constexpr int THREAD_N = TILE_N / (WARPS_N * LANES_N);
constexpr int BLOCK_SIZE = WARPS_M * WARPS_N * 32;

// A thread's rows, and its columns, come in runs of four that start this far apart.
// Neighbouring lanes then read neighbouring float4s, which lie in different banks.
constexpr int GAP_M = LANES_M * 4, GAP_N = LANES_N * 4;

template <int TILE_M>
struct __align__(16) Tiles {
    float a[TILE_K][TILE_M + 4];  // transposed; the 4 spreads a warp's stores over the banks
    float b[TILE_K][TILE_N];
};

// One thread's share of a ROWS x COLS tile, on its way from global to shared memory.
template <int ROWS, int COLS>
struct Share {
    static constexpr int STEP = BLOCK_SIZE * 4 / COLS;  // the rows that a block covers at once
    int row = threadIdx.x * 4 / COLS, col = threadIdx.x * 4 % COLS;
    float4 values[ROWS / STEP];  // values[i] starts at (row + i * STEP, col) in the tile

    // `corner` is the tile's first element, in a matrix whose rows are `stride` floats long.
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

// The values that one thread needs for one step along k.
template <int THREAD_M>
struct __align__(16) Parts {
    float a[THREAD_M], b[THREAD_N];

    template <int TILE_M>
    __device__ void read(const Tiles<TILE_M>& tiles, int p, int y, int x)
    {
        for (int i = 0; i < THREAD_M / 4; i++)
            *(float4*)&a[4 * i] = *(const float4*)&tiles.a[p][y + i * GAP_M];
        for (int j = 0; j < THREAD_N / 4; j++)
            *(float4*)&b[4 * j] = *(const float4*)&tiles.b[p][x + j * GAP_N];
    }

    __device__ void add_products(float (&sum)[THREAD_M][THREAD_N]) const
    {
        // Back and forth, so that each product shares an operand with the one before, and the
        // core need not read it from its register again.
        for (int i = 0; i < THREAD_M; i++)
            for (int turn = 0; turn < THREAD_N; turn++) {
                int j = i % 2 ? THREAD_N - 1 - turn : turn;
                sum[i][j] += a[i] * b[j];
            }
    }
};

template <int TILE_M>
__device__ void multiply(const float* a, const float* b, float* c, int m, int n, int k)
{
    constexpr int THREAD_M = TILE_M / (WARPS_M * LANES_M);
    __shared__ Tiles<TILE_M> tiles[2];

    int top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    int a_stride = (k + TILE_K - 1) / TILE_K * TILE_K, b_stride = gridDim.x * TILE_N;
    // This thread's first runs start at (y, x) in the block's tile.
    int y, x;
    int warp = threadIdx.x >> 5, lane = threadIdx.x & 31;
    y = (warp >= WARPS_N ? TILE_M / 2 : 0) + 4 * (lane / LANES_N);
    x = (warp % WARPS_N ? TILE_N / 2 : 0) + 4 * (lane % LANES_N);

    Share<TILE_M, TILE_K> a_share;
    Share<TILE_K, TILE_N> b_share;
    auto fetch = [&](int k0) {
        a_share.fetch(&a[top * a_stride + k0], a_stride);
        b_share.fetch(&b[k0 * b_stride + left], b_stride);
    };
    auto store = [&](Tiles<TILE_M>& to) {
        a_share.store_transposed(to.a);
        b_share.store(to.b);
    };

    float sum[THREAD_M][THREAD_N] = {};
    Parts<THREAD_M> parts[2];  // double-buffered like the tiles: one is read while one is used

    fetch(0);
    store(tiles[0]);
    __syncthreads();  // The first tiles are full before anyone reads them.
    parts[0].read(tiles[0], 0, y, x);
    if (TILE_K < k) fetch(TILE_K);

    for (int k0 = 0, now = 0; k0 < k; k0 += TILE_K) {
#pragma unroll
        for (int p = 0; p < TILE_K; p++) {
            if (p == TILE_K - 1) {
                now ^= 1;
                store(tiles[now]);
                // tiles[now] is full before anyone reads it. And everyone has finished with the
                // other buffer, so the next turn may refill it.
                __syncthreads();
            }
            parts[(p + 1) % 2].read(tiles[now], (p + 1) % TILE_K, y, x);
            parts[p % 2].add_products(sum);
        }
        if (k0 + 2 * TILE_K < k) fetch(k0 + 2 * TILE_K);
    }

#pragma unroll
    for (int i = 0; i < THREAD_M; i++)
        for (int j = 0; j < THREAD_N; j++) {
            int row = top + y + i / 4 * GAP_M + i % 4, col = left + x + j / 4 * GAP_N + j % 4;
            if (row < m && col < n) c[row * n + col] = sum[i][j];
        }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    multiply<128>(a, b, c, m, n, k);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 3)
matmul_small(const float* a, const float* b, float* c, int m, int n, int k)
{
    multiply<64>(a, b, c, m, n, k);
}

// Copies a matrix into a larger one and fills the rest with zeros: a thread for each element.
extern "C" __global__ void
pad(const float* from, int rows, int cols, float* to, int to_rows, int to_cols)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = i / to_cols, col = i % to_cols;
    if (row < to_rows) to[i] = row < rows && col < cols ? from[row * cols + col] : 0;
}
