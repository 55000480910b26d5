// Four lanes share a query, each with a quarter of it and of its output in registers. They read the keys
// and values from global memory, two at a time, and rescale the output after every key.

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
typedef __nv_bfloat162 bf16x2;
constexpr int WIDTH = 128, TEAM = 4, PAIRS = WIDTH / 2 / TEAM, BLOCK = 128;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void
attend_rows(const bf16x2* q, const bf16x2* k, const bf16x2* v, bf16x2* out, int rows, int tokens)
{
    int wanted = (blockIdx.x * BLOCK + threadIdx.x) / TEAM, member = threadIdx.x % TEAM;
    int row = min(wanted, rows - 1);  // A spare lane repeats the last row, so that it can shuffle.
    size_t own = (size_t)row * (WIDTH / 2) + member;
    size_t at = (size_t)(row / tokens) * tokens * (WIDTH / 2) + member;

    float2 query[PAIRS], mixed[PAIRS] = {};
#pragma unroll
    for (int i = 0; i < PAIRS; i++) query[i] = __bfloat1622float2(q[own + i * TEAM]);

    float top = -FLT_MAX, sum = 0;
    for (int key = 0; key < tokens; key++, at += WIDTH / 2) {
        float dot = 0;
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            float2 pair = __bfloat1622float2(k[at + i * TEAM]);
            dot += query[i].x * pair.x + query[i].y * pair.y;
        }
        for (int distance = TEAM / 2; distance > 0; distance /= 2)
            dot += __shfl_xor_sync(ALL_LANES, dot, distance);

        float score = dot * rsqrtf(WIDTH), new_top = fmaxf(top, score);
        float fade = __expf(top - new_top), weight = __expf(score - new_top);
        top = new_top;
        sum = sum * fade + weight;
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            float2 pair = __bfloat1622float2(v[at + i * TEAM]);
            mixed[i].x = mixed[i].x * fade + weight * pair.x;
            mixed[i].y = mixed[i].y * fade + weight * pair.y;
        }
    }

    if (wanted >= rows) return;
    float share = 1 / sum;
#pragma unroll
    for (int i = 0; i < PAIRS; i++)
        out[own + i * TEAM] = __floats2bfloat162_rn(mixed[i].x * share, mixed[i].y * share);
}

void attend_all(const bf16* q, const bf16* k, const bf16* v, bf16* out,
                int batch, int heads, int tokens, int width)
{
    if (width != WIDTH) {
        fprintf(stderr, "the width must be %d\n", WIDTH);
        exit(1);
    }
    int rows = batch * heads * tokens;
    if (rows == 0) return;
    attend_rows<<<(rows - 1) / (BLOCK / TEAM) + 1, BLOCK>>>(
        (const bf16x2*)q, (const bf16x2*)k, (const bf16x2*)v, (bf16x2*)out, rows, tokens);
    CHECK(cudaGetLastError());
}
