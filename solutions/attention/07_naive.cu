// Attention in three kernels, with every score stored in global memory.
//
// All four arrays are [batch][heads][tokens][width].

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
constexpr int WARPS = 8, BLOCK = 32 * WARPS;
constexpr unsigned ALL_LANES = 0xffffffff;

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

// In all three kernels a warp takes a row: one token of one head. The rows of all heads are
// numbered straight through, and there are `rows` of them.
__device__ size_t own_row() { return (size_t)blockIdx.x * WARPS + threadIdx.x / 32; }

// `scores` has `tokens` values in each row: one for each key of the same head.
__global__ void score_rows(const bf16* q, const bf16* k, float* scores, int rows, int tokens, int width)
{
    size_t row = own_row();
    if (row >= rows) return;
    q += row * width;                    // This row's query,
    k += row / tokens * tokens * width;  // its head's first key,
    scores += row * tokens;              // and its scores.
    int lane = threadIdx.x % 32;

    // TODO: set scores[key] for every key. Let the lanes share each dot product.
    // BEGIN SOLUTION
    for (int key = 0; key < tokens; key++) {
        float dot = 0;
        for (int i = lane; i < width; i += 32) dot += float(q[i]) * float(k[key * width + i]);
        dot = sum_warp(dot);
        if (lane == 0) scores[key] = dot * rsqrtf(width);
    }
    // END SOLUTION
}

// Replaces each row of scores with its softmax.
__global__ void softmax_rows(float* scores, int rows, int tokens)
{
    size_t row = own_row();
    if (row >= rows) return;
    scores += row * tokens;
    int lane = threadIdx.x % 32;

    float top = -FLT_MAX, sum = 0;
    for (int i = lane; i < tokens; i += 32) top = fmaxf(top, scores[i]);
    top = max_warp(top);
    for (int i = lane; i < tokens; i += 32) sum += __expf(scores[i] - top);
    float share = 1 / sum_warp(sum);
    for (int i = lane; i < tokens; i += 32) scores[i] = __expf(scores[i] - top) * share;
}

__global__ void mix_rows(const float* shares, const bf16* v, bf16* out, int rows, int tokens, int width)
{
    size_t row = own_row();
    if (row >= rows) return;
    // TODO: find this row's shares, its head's values and its output. Then give each lane some of
    // the output's columns.
    // BEGIN SOLUTION
    shares += row * tokens;
    v += row / tokens * tokens * width;
    out += row * width;

    for (int i = threadIdx.x % 32; i < width; i += 32) {
        float mixed = 0;
        for (int key = 0; key < tokens; key++) mixed += shares[key] * float(v[key * width + i]);
        out[i] = bf16(mixed);
    }
    // END SOLUTION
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

void attend_all(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
                __nv_bfloat16* out, int batch, int heads, int tokens, int width)
{
    int rows = batch * heads * tokens, blocks = rows / WARPS + 1;
    float* scores = (float*)workspace((size_t)rows * tokens * sizeof(float));
    score_rows<<<blocks, BLOCK>>>(q, k, scores, rows, tokens, width);
    CHECK(cudaGetLastError());
    softmax_rows<<<blocks, BLOCK>>>(scores, rows, tokens);
    CHECK(cudaGetLastError());
    mix_rows<<<blocks, BLOCK>>>(scores, v, out, rows, tokens, width);
    CHECK(cudaGetLastError());
}
