// Attention for one new token: each head has one query, and a cache of keys and values.
//
// q and out are [heads][width]. k and v are [heads][room][width], and only the first `tokens` rows
// of each head are in use. All start on a 16-byte boundary. The width must be 128.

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
constexpr int PIECE = 256;  // The keys that a warp takes.
constexpr int KEYS = 8;     // The keys that it asks for at once.
constexpr unsigned ALL_LANES = 0xffffffff;

// A lane's four columns of a row.
struct __align__(8) Four { bf16 values[4]; };

// What a query has learnt from one piece of the cache.
struct Partial {
    float top;           // The piece's highest score.
    float sum;           // The sum of its weights, under that top.
    float mixed[WIDTH];  // The sum of weight * value, under that top.
};

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// Goes over `count` keys and values, of which there is at least one. The whole warp must call it.
__device__ void attend_piece(const bf16* q, const bf16* k, const bf16* v, int count, Partial& partial)
{
    int lane = threadIdx.x % 32;
    auto load = [&](const bf16* rows, int row) { return ((const Four*)(rows + row * WIDTH))[lane]; };
    Four query = load(q, 0);

    float top = -FLT_MAX, sum = 0, mixed[4] = {};
    for (int first_key = 0; first_key < count; first_key += KEYS) {
        Four keys[KEYS], values[KEYS];
        for (int j = 0; j < KEYS; j++) {
            keys[j] = load(k, min(first_key + j, count - 1));
            values[j] = load(v, min(first_key + j, count - 1));
        }

        float scores[KEYS], old_top = top;
#pragma unroll
        for (int j = 0; j < KEYS; j++) {
            float dot = 0;
            for (int i = 0; i < 4; i++) dot += float(query.values[i]) * float(keys[j].values[i]);
            dot = sum_warp(dot);
            scores[j] = first_key + j < count ? dot * SCALE : -INFINITY;
            top = fmaxf(top, scores[j]);
        }

        float fade = __expf(old_top - top);
        sum *= fade;
        for (int i = 0; i < 4; i++) mixed[i] *= fade;
#pragma unroll
        for (int j = 0; j < KEYS; j++) {
            float weight = __expf(scores[j] - top);
            sum += weight;
            for (int i = 0; i < 4; i++) mixed[i] += weight * float(values[j].values[i]);
        }
    }

    if (lane == 0) partial.top = top, partial.sum = sum;
    for (int i = 0; i < 4; i++) partial.mixed[4 * lane + i] = mixed[i];
}

// A warp takes one piece of one head. `partials` is [heads][pieces].
__global__ void split(const bf16* q, const bf16* k, const bf16* v, Partial* partials, int heads,
                      int pieces, int tokens, int room)
{
    int warp = blockIdx.x * WARPS + threadIdx.x / 32;
    if (warp >= heads * pieces) return;
    // TODO: find this warp's head and piece, and call attend_piece.
}

// A block takes a head, and a thread takes one column of its output.
__global__ void join(const Partial* partials, bf16* out, int pieces)
{
    // TODO: bring the head's partials under one top, add them up, and divide.
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than the kernels.
static void* workspace(size_t bytes)
{
    static void* room = nullptr;
    static size_t size = 0;
    if (bytes > size) {
        CHECK(cudaFree(room));
        CHECK(cudaMalloc(&room, bytes));
        if (size == 0) atexit([] { cudaFree(room); });  // Frees it when the program ends.
        size = bytes;
    }
    return room;
}

void decode(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
            __nv_bfloat16* out, int heads, int tokens, int room, int width)
{
    if (width != WIDTH) {
        fprintf(stderr, "the width is %d, and must be %d\n", width, WIDTH);
        exit(1);
    }
    if (tokens < 1 || tokens > room) {
        fprintf(stderr, "there are %d tokens, and must be from 1 to the room, %d\n", tokens, room);
        exit(1);
    }
    if (heads == 0) return;
    int pieces = (tokens + PIECE - 1) / PIECE;
    Partial* partials = (Partial*)workspace(heads * pieces * sizeof(Partial));
    split<<<heads * pieces / WARPS + 1, BLOCK>>>(q, k, v, partials, heads, pieces, tokens, room);
    CHECK(cudaGetLastError());
    join<<<heads, WIDTH>>>(partials, out, pieces);
    CHECK(cudaGetLastError());
}
