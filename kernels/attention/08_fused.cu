// Attention in one kernel, which never stores a score. A warp takes a query.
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
constexpr int QUERIES = 16, BLOCK = 32 * QUERIES;
constexpr int KEYS = 32;  // The keys in a tile: one for each lane.
constexpr unsigned ALL_LANES = 0xffffffff;

// The padding puts the same column of neighbouring rows into different banks.
typedef bf16 Tile[KEYS][WIDTH + 8];

// Eight values, which one instruction can load or store.
struct __align__(16) Pack { bf16 values[8]; };

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The largest of the warp's 32 values, in every lane.
__device__ float max_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// Copies KEYS rows to the tile. If only `left` rows exist, the last of them fills the rest too.
__device__ void fill(Tile tile, const bf16* rows, int left)
{
    int column = threadIdx.x % (WIDTH / 8) * 8;
    for (int row = threadIdx.x / (WIDTH / 8); row < KEYS; row += BLOCK / (WIDTH / 8))
        *(Pack*)&tile[row][column] = *(const Pack*)(rows + min(row, left - 1) * WIDTH + column);
}

// The score of a query and a key.
__device__ float score(const bf16* query, const bf16* key)
{
    float dot = 0;
    for (int column = 0; column < WIDTH; column += 8) {
        Pack a = *(const Pack*)(query + column), b = *(const Pack*)(key + column);
        for (int i = 0; i < 8; i++) dot += float(a.values[i]) * float(b.values[i]);
    }
    return dot * SCALE;
}

// What a warp knows of its query, from the keys so far.
struct Running {
    float top = -FLT_MAX;          // The highest score. All lanes have the same.
    float sum = 0;                 // The sum of the weights. All lanes have the same.
    float mixed[WIDTH / 32] = {};  // The sum of weight * value. mixed[i] is column lane + 32 * i.
};

// Takes in a tile. Lane j brings the score of the tile's key j. The whole warp must call it.
__device__ void take_in(Running& running, float own_score, const Tile values)
{
    int lane = threadIdx.x % 32;
    // TODO: find the new top, fade what was summed under the old one, and add this tile's part.
}

__global__ void attend_tiles(const bf16* q, const bf16* k, const bf16* v, bf16* out, int tokens)
{
    __shared__ __align__(16) Tile queries, keys, values;
    int blocks_each = (tokens + QUERIES - 1) / QUERIES;  // The blocks that share a head.
    size_t head = (size_t)(blockIdx.x / blocks_each) * tokens * WIDTH;
    q += head, k += head, v += head, out += head;
    int first_query = blockIdx.x % blocks_each * QUERIES;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    fill(queries, q + first_query * WIDTH, min(QUERIES, tokens - first_query));

    Running running;
    for (int first_key = 0; first_key < tokens; first_key += KEYS) {
        fill(keys, k + first_key * WIDTH, tokens - first_key);
        fill(values, v + first_key * WIDTH, tokens - first_key);
        __syncthreads();  // The tiles are full.

        // A key that does not exist gets the weight 0.
        float own_score = first_key + lane < tokens ? score(queries[warp], keys[lane]) : -INFINITY;
        take_in(running, own_score, values);
        __syncthreads();  // Nobody reads the tiles any more.
    }

    int query = first_query + warp;
    if (query >= tokens) return;
    for (int i = 0; i < WIDTH / 32; i++)
        out[query * WIDTH + lane + 32 * i] = bf16(running.mixed[i] / running.sum);
}

void attend_all(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
                __nv_bfloat16* out, int batch, int heads, int tokens, int width)
{
    if (width != WIDTH) {
        fprintf(stderr, "the width is %d, and must be %d\n", width, WIDTH);
        exit(1);
    }
    int blocks = batch * heads * ((tokens + QUERIES - 1) / QUERIES);
    if (blocks == 0) return;
    attend_tiles<<<blocks, BLOCK>>>(q, k, v, out, tokens);
    CHECK(cudaGetLastError());
}
