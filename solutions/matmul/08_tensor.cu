// c = a b on tensor cores (sm_80 and later), fed by asynchronous copies to shared memory.
//
// `split_a` and `split_b` first write each value as high + low, two TF32 numbers, and `matmul`
// adds up three products for each: low * high, high * low and high * high.
// Launch: blocks of 256 threads, one for each tile of a, then of b; then blocks of 128 threads
// with SLOTS slots of dynamic shared memory, one for each tile of c. If c has too few tiles to
// fill the card, the host launches `matmul_halves`, with a block for each half of a tile.

constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 16;  // a block's share of the work
constexpr int WARPS_M = 2, WARPS_N = 2;                 // each warp has a quarter of its sums
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr int STEPS = TILE_K / 8;  // an `mma` covers 8 along k
constexpr int BLOCK_SIZE = WARPS_M * WARPS_N * 32;
constexpr int SLOTS = 3;  // one is multiplied while the other two fill

// 16 x 8 values of a, or 8 x 16 of b, in the order that `mma` wants them: four for each lane.
struct Fragment {
    float4 high[32], low[32];
};

// ROWS x 16 values of a, or 16 x ROWS of b, padded with zeros.
template <int ROWS>
struct Piece {
    Fragment fragments[ROWS / 16][STEPS];
};

// In global memory, all pieces are whole tiles. They follow one another along k.
typedef Piece<128> Tile;

// The nearest TF32 number.
__device__ float to_tf32(float value)
{
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return __uint_as_float(bits);
}

// Stores one lane's four values in a fragment.
__device__ void split(Fragment& to, int lane, float4 v)
{
    float4 high = {to_tf32(v.x), to_tf32(v.y), to_tf32(v.z), to_tf32(v.w)};
    to.high[lane] = high;
    to.low[lane] = {to_tf32(v.x - high.x), to_tf32(v.y - high.y),
                    to_tf32(v.z - high.z), to_tf32(v.w - high.w)};
}

// The element at (row, col), or zero past the matrix's edge.
__device__ float load(const float* matrix, int rows, int cols, int row, int col)
{
    return row < rows && col < cols ? matrix[row * cols + col] : 0;
}

extern "C" __global__ void split_a(const float* __restrict__ a, Tile* tiles, int m, int k)
{
    Tile& tile = tiles[blockIdx.y * gridDim.x + blockIdx.x];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    for (int step = 0; step < STEPS; step++) {
        int row = blockIdx.y * TILE_M + warp * 16 + lane / 4;
        int p = blockIdx.x * TILE_K + step * 8 + lane % 4;
        split(tile.fragments[warp][step], lane,
              {load(a, m, k, row, p), load(a, m, k, row + 8, p),
               load(a, m, k, row, p + 4), load(a, m, k, row + 8, p + 4)});
    }
}

extern "C" __global__ void split_b(const float* __restrict__ b, Tile* tiles, int n, int k)
{
    Tile& tile = tiles[blockIdx.y * gridDim.x + blockIdx.x];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    for (int step = 0; step < STEPS; step++) {
        int col = blockIdx.y * TILE_N + warp * 16 + lane / 4;
        int p = blockIdx.x * TILE_K + step * 8 + lane % 4;
        split(tile.fragments[warp][step], lane,
              {load(b, k, n, p, col), load(b, k, n, p + 4, col),
               load(b, k, n, p, col + 8), load(b, k, n, p + 4, col + 8)});
    }
}

// d += a b for 16 x 8 sums, by the whole warp at once. `half` picks 8 of b's 16 columns.
__device__ void mma(float (&d)[4], float4 a, float4 b, int half)
{
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(__float_as_uint(a.x)), "r"(__float_as_uint(a.y)),
          "r"(__float_as_uint(a.z)), "r"(__float_as_uint(a.w)),
          "r"(__float_as_uint(half ? b.z : b.x)), "r"(__float_as_uint(half ? b.w : b.y)));
}

// Adds one pair of tiles' products to the warp's sums, which start at (y, x) in the block's tile.
template <int ROWS>
__device__ void add_products(float (&sum)[ROWS / WARPS_M / 16][WARP_N / 8][4],
                             const Piece<ROWS>& a_tile, const Tile& b_tile, int y, int x)
{
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < ROWS / WARPS_M / 16; i++)
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++) {
            const Fragment* a = a_tile.fragments[y / 16 + i];
            const Fragment* b = b_tile.fragments[x / 16 + j / 2];
            float part[4] = {};
            // The small products go first, while the total is small too and keeps all their bits.
            for (int step = 0; step < STEPS; step++) {
                mma(part, a[step].low[lane], b[step].high[lane], j % 2);
                mma(part, a[step].high[lane], b[step].low[lane], j % 2);
            }
            for (int step = 0; step < STEPS; step++)
                mma(part, a[step].high[lane], b[step].high[lane], j % 2);
            // A tensor core rounds its sums towards zero, which would pile up along k.
            for (int e = 0; e < 4; e++) sum[i][j][e] += part[e];
        }
}

template <int ROWS>
struct Slot {
    Piece<ROWS> a;
    Tile b;
};

// Starts this thread's share of a tile's copy, 16 bytes at a time, and does not wait for it.
// If `to` holds only half a tile, even rows of blocks take the upper half and odd ones the lower.
template <int ROWS>
__device__ void start_copy(Piece<ROWS>& to, const Tile& from)
{
    const Fragment* first = from.fragments[blockIdx.y % (TILE_M / ROWS) * ROWS / 16];
    unsigned shared = __cvta_generic_to_shared((float4*)&to + threadIdx.x);
    const char* global = (const char*)((const float4*)first + threadIdx.x);
    for (int i = 0; i < sizeof(to); i += BLOCK_SIZE * 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     : : "r"(shared + i), "l"(global + i) : "memory");
}

// Makes a group of the copies that this thread has started since the last group, if any or none.
__device__ void commit_group() { asm volatile("cp.async.commit_group;" : : : "memory"); }

// Waits until all of this thread's groups have arrived, except for the latest PENDING.
template <int PENDING>
__device__ void wait_for_groups()
{
    asm volatile("cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
}

// Works out the block's ROWS x TILE_N values of c.
template <int ROWS>
__device__ void multiply(const Tile* a, const Tile* b, float* c, int m, int n, int k)
{
    constexpr int WARP_M = ROWS / WARPS_M;
    extern __shared__ float4 room[];
    Slot<ROWS>* slots = (Slot<ROWS>*)room;

    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int y = warp / WARPS_N * WARP_M, x = warp % WARPS_N * WARP_N;
    int count = (k + TILE_K - 1) / TILE_K;
    a += blockIdx.y / (TILE_M / ROWS) * count;
    b += blockIdx.x * count;

    float sum[WARP_M / 16][WARP_N / 8][4] = {};
    // TODO: call add_products on each pair a[t], b[t] from a copy in slots[t % SLOTS].
    // Keep the copies of the next SLOTS - 1 pairs under way meanwhile.
    // BEGIN SOLUTION
    auto fetch = [&](unsigned t) {
        // Past the end, copy the last pair again. That is cheaper than a branch, which would keep
        // the compiler from spreading the copies among the products.
        start_copy(slots[t % SLOTS].a, a[min(t, count - 1)]);
        start_copy(slots[t % SLOTS].b, b[min(t, count - 1)]);
        commit_group();
    };

    for (int t = 0; t < SLOTS - 1; t++) fetch(t);
    for (unsigned t = 0; t < count; t++) {
        wait_for_groups<SLOTS - 2>();
        // Every thread's share of pair t has arrived. And everyone has finished with pair t - 1,
        // whose slot is the next to be refilled.
        __syncthreads();
        add_products(sum, slots[t % SLOTS].a, slots[t % SLOTS].b, y, x);
        fetch(t + SLOTS - 1);
    }
    wait_for_groups<0>();  // No copy outlives the block's shared memory.
    // END SOLUTION

    // Of each 16 x 8 sums, a lane holds two neighbours in one row and the two 8 rows below them.
    int top = blockIdx.y * ROWS + y + lane / 4, left = blockIdx.x * TILE_N + x + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < WARP_M / 16; i++)
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++)
            for (int e = 0; e < 4; e++) {
                int row = top + i * 16 + e / 2 * 8, col = left + j * 8 + e % 2;
                if (row < m && col < n) c[row * n + col] = sum[i][j][e];
            }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
matmul(const Tile* __restrict__ a, const Tile* __restrict__ b, float* c, int m, int n, int k)
{
    multiply<TILE_M>(a, b, c, m, n, k);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
matmul_halves(const Tile* __restrict__ a, const Tile* __restrict__ b, float* c, int m, int n, int k)
{
    multiply<TILE_M / 2>(a, b, c, m, n, k);
}
