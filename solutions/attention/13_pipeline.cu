// Attention in which one tile fills while the other is used.
//
// All four arrays are [batch][heads][tokens][width], and start on a 16-byte boundary. The width
// must be 128.

#include <cuda_bf16.h>

#include <cfloat>
#include <cstdio>
#include <cstdlib>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

typedef __nv_bfloat16 bf16;
constexpr int WIDTH = 128;
constexpr float SCALE = 0.08838835f;  // 1 / sqrt(WIDTH)
constexpr int WARPS = 4, BLOCK = 32 * WARPS;
constexpr int QUERIES = 16 * WARPS, KEYS = 64;  // A block's queries, and a tile's keys.
constexpr unsigned ALL_LANES = 0xffffffff;

// The padding puts the same column of eight neighbouring rows into different banks.
typedef bf16 Tile[KEYS][WIDTH + 8];

// Starts to copy KEYS rows to the tile. If only `left` rows exist, the last of them fills the rest.
__device__ void start_fill(Tile tile, const bf16* rows, int left)
{
    int row = threadIdx.x / (WIDTH / 8), column = threadIdx.x % (WIDTH / 8) * 8;
    auto copy = [&](int to_row, const bf16* from) {
        unsigned to = __cvta_generic_to_shared(&tile[to_row][column]);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(to), "l"(from) : "memory");
    };
    constexpr int STEP = BLOCK / (WIDTH / 8);
    if (left >= KEYS) {  // The usual case, in which the addresses are a fixed distance apart.
        const bf16* from = rows + row * WIDTH + column;
        for (int above = 0; above < KEYS; above += STEP) copy(row + above, from + above * WIDTH);
    } else {
#pragma unroll 1
        for (; row < KEYS; row += STEP) copy(row, rows + min(row, left - 1) * WIDTH + column);
    }
}

// Waits until all that the block has started to copy has arrived, and all its threads are here.
__device__ void await_fills()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
}

// 16 x 16 values, spread over a warp. Each lane holds four parts, and a part is two neighbours in
// a row. A Square has BF16 values, with the left one in a part's lower half. Sums has floats.
struct Square { unsigned parts[4]; };
struct Sums { float2 parts[4]; };

// Where this lane's part lies among the 16 x 16.
__device__ int row_of(int part) { return threadIdx.x % 32 / 4 + part % 2 * 8; }
__device__ int column_of(int part) { return threadIdx.x % 4 * 2 + part / 2 * 8; }

// Adds to sums[r][c] the dot product of a's row r and b's row c. The whole warp must call it.
__device__ void multiply(Sums& sums, Square a, Square b)
{
    for (int side = 0; side < 2; side++) {  // One instruction makes 16 x 8 sums.
        float2 &upper = sums.parts[2 * side], &lower = sums.parts[2 * side + 1];
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
            : "r"(a.parts[0]), "r"(a.parts[1]), "r"(a.parts[2]), "r"(a.parts[3]),
              "r"(b.parts[side]), "r"(b.parts[side + 2]));
    }
}

// Two floats, rounded to BF16, as one part of a Square.
__device__ unsigned as_part(float left, float right)
{
    unsigned part;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(part) : "f"(right), "f"(left));
    return part;
}

// Sums and Squares are spread over the lanes alike, so no value has to change its lane.
__device__ Square as_square(Sums sums)
{
    Square square;
    for (int part = 0; part < 4; part++)
        square.parts[part] = as_part(sums.parts[part].x, sums.parts[part].y);
    return square;
}

// Loads four quarters of 8 x 8 values. Lanes 0 to 7 name the rows of the quarter that becomes
// part 0, lanes 8 to 15 those of part 1, and so on. With TURNED, each quarter is turned over.
template <bool TURNED>
__device__ Square load_quarters(const bf16* own_row)
{
    Square square;
    unsigned *p = square.parts, address = __cvta_generic_to_shared(own_row);
    if (TURNED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(p[0]), "=r"(p[1]), "=r"(p[2]), "=r"(p[3]) : "r"(address) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(p[0]), "=r"(p[1]), "=r"(p[2]), "=r"(p[3]) : "r"(address) : "memory");
    return square;
}

// The square whose first value is tile[row][column].
__device__ Square load_square(const Tile tile, int row, int column)
{
    int line = threadIdx.x % 8, part = threadIdx.x % 32 / 8;
    return load_quarters<false>(&tile[row + part % 2 * 8 + line][column + part / 2 * 8]);
}

// The same square turned over, so that its rows are the tile's columns.
__device__ Square load_turned(const Tile tile, int row, int column)
{
    int line = threadIdx.x % 8, part = threadIdx.x % 32 / 8;
    return load_quarters<true>(&tile[row + part / 2 * 8 + line][column + part % 2 * 8]);
}

// The largest and the sum of the values of the four lanes that share a row, in all four.
__device__ float max_row(float value)
{
    value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, 1));
    return fmaxf(value, __shfl_xor_sync(ALL_LANES, value, 2));
}
__device__ float sum_row(float value)
{
    value += __shfl_xor_sync(ALL_LANES, value, 1);
    return value + __shfl_xor_sync(ALL_LANES, value, 2);
}

// What a warp knows of 16 queries. A lane has a share in two of them: parts 0 and 2 belong to its
// upper row, which has the index 0 here, and parts 1 and 3 to its lower row.
struct Slab {
    Sums scores[KEYS / 16];               // For the present tile, and not yet times SCALE.
    float top[2] = {-FLT_MAX, -FLT_MAX};  // The highest such score so far, in the whole row.
    float sum[2] = {};                    // The sum of the weights so far, in this lane alone.
    Sums mixed[WIDTH / 16] = {};          // The sum of weight * value so far.
};

__device__ void score(Slab& slab, const Square queries[WIDTH / 16], const Tile keys)
{
#pragma unroll
    for (int j = 0; j < KEYS / 16; j++) {
        slab.scores[j] = {};
        for (int i = 0; i < WIDTH / 16; i++)
            multiply(slab.scores[j], queries[i], load_square(keys, 16 * j, 16 * i));
    }
}

// Sets the scores of keys that a query may not see to minus infinity, so that their weights are 0.
__device__ void hide(Slab& slab, int first_query, int first_key, int tokens, int causal)
{
    auto last_seen_by = [&](int query) { return causal ? min(query, tokens - 1) : tokens - 1; };
    if (first_key + KEYS - 1 <= last_seen_by(first_query)) return;
    for (int j = 0; j < KEYS / 16; j++)
        for (int part = 0; part < 4; part++) {
            int key = first_key + 16 * j + column_of(part);
            int last = last_seen_by(first_query + row_of(part));
            if (key > last) slab.scores[j].parts[part].x = -INFINITY;
            if (key + 1 > last) slab.scores[j].parts[part].y = -INFINITY;
        }
}

// Replaces the tile's scores with their weights, and brings `top`, `sum` and `mixed` up to date.
__device__ void weigh(Slab& slab)
{
    float top[2] = {slab.top[0], slab.top[1]}, fade[2];
    for (Sums& scores : slab.scores)
        for (int part = 0; part < 4; part++)
            top[part % 2] = fmaxf(top[part % 2], fmaxf(scores.parts[part].x, scores.parts[part].y));

    for (int row = 0; row < 2; row++) {
        top[row] = max_row(top[row]);
        fade[row] = __expf((slab.top[row] - top[row]) * SCALE);
        slab.top[row] = top[row];
        slab.sum[row] *= fade[row];
    }
    for (Sums& mixed : slab.mixed)
        for (int part = 0; part < 4; part++) {
            mixed.parts[part].x *= fade[part % 2];
            mixed.parts[part].y *= fade[part % 2];
        }

    for (Sums& scores : slab.scores)
        for (int part = 0; part < 4; part++) {
            float2& pair = scores.parts[part];
            pair.x = __expf((pair.x - top[part % 2]) * SCALE);
            pair.y = __expf((pair.y - top[part % 2]) * SCALE);
            slab.sum[part % 2] += pair.x + pair.y;
        }
}

__device__ void mix(Slab& slab, const Tile values)
{
#pragma unroll
    for (int j = 0; j < KEYS / 16; j++) {
        Square weights = as_square(slab.scores[j]);
        for (int i = 0; i < WIDTH / 16; i++)
            multiply(slab.mixed[i], weights, load_turned(values, 16 * j, 16 * i));
    }
}

// Divides each row by its sum, and stores those of the slab's queries that exist.
__device__ void store(const Slab& slab, bf16* out, int first_query, int tokens)
{
    float share[2] = {1 / sum_row(slab.sum[0]), 1 / sum_row(slab.sum[1])};
    for (int i = 0; i < WIDTH / 16; i++)
        for (int part = 0; part < 4; part++) {
            int query = first_query + row_of(part), column = 16 * i + column_of(part);
            float2 pair = slab.mixed[i].parts[part];
            unsigned result = as_part(pair.x * share[part % 2], pair.y * share[part % 2]);
            if (query < tokens) *(unsigned*)(out + query * WIDTH + column) = result;
        }
}

// Only two blocks need fit on a multiprocessor, so the compiler may use as many registers as it likes.
__global__ void __launch_bounds__(BLOCK, 2)
attend_tiles(const bf16* q, const bf16* k, const bf16* v, bf16* out, int tokens, int causal)
{
    __shared__ __align__(16) Tile keys, values;
    int blocks_each = (tokens + QUERIES - 1) / QUERIES;  // The blocks that share a head.
    size_t head = (size_t)(blockIdx.x / blocks_each) * tokens * WIDTH;
    q += head, k += head, v += head, out += head;
    // The last queries see the most keys, so their blocks start first.
    int first_query = (blocks_each - 1 - blockIdx.x % blocks_each) * QUERIES;
    int own_row = threadIdx.x / 32 * 16;

    // The queries pass through a tile on their way to the registers.
    Square queries[WIDTH / 16];
    start_fill(values, q + first_query * WIDTH, tokens - first_query);
    await_fills();
    for (int i = 0; i < WIDTH / 16; i++) queries[i] = load_square(values, own_row, 16 * i);

    int end = causal ? min(first_query + QUERIES, tokens) : tokens;  // No later key is seen.
    Slab slab;
    // TODO: write the loop over the tiles. Let the values arrive while you use the keys, and the
    // next keys while you use the values.
    // BEGIN SOLUTION
    start_fill(keys, k, tokens);
    for (int first_key = 0; first_key < end; first_key += KEYS) {
        await_fills();  // The keys have arrived, and nobody reads the old values any more.
        start_fill(values, v + first_key * WIDTH, tokens - first_key);
        score(slab, queries, keys);

        await_fills();  // The values have arrived, and nobody reads the keys any more.
        int next_key = first_key + KEYS;
        if (next_key < end) start_fill(keys, k + next_key * WIDTH, tokens - next_key);
        hide(slab, first_query + own_row, first_key, tokens, causal);
        weigh(slab);
        mix(slab, values);
    }
    // END SOLUTION
    store(slab, out, first_query + own_row, tokens);
}

void attend(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
            __nv_bfloat16* out, int batch, int heads, int tokens, int width, int causal)
{
    if (width != WIDTH) {
        fprintf(stderr, "the width is %d, and must be %d\n", width, WIDTH);
        exit(1);
    }
    int blocks = batch * heads * ((tokens + QUERIES - 1) / QUERIES);
    if (blocks == 0) return;
    attend_tiles<<<blocks, BLOCK>>>(q, k, v, out, tokens, causal);
    CHECK(cudaGetLastError());
}
