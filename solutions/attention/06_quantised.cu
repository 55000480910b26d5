// y = W x, where each weight of W has only 4 bits.
//
// A word holds 8 weights of a row, with the first in its lowest 4 bits. Those bits are a number
// from 0 to 15, and the weight is (number - 8) * scale. Each GROUP weights of a row share a scale.
// `columns` must be a multiple of GROUP, and `x` starts on a 16-byte boundary.

#include <cuda_bf16.h>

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
constexpr int GROUP = 32;
constexpr int WARPS = 4, BLOCK = 32 * WARPS;
constexpr int ROWS = 4;  // The rows that a warp takes.
constexpr unsigned ALL_LANES = 0xffffffff;

// Eight values, which one instruction can load or store.
struct __align__(16) Pack { bf16 values[8]; };

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The sum of (number - 8) * x over a word's eight numbers, and the eight values of x that they meet.
__device__ float dot(unsigned word, Pack xs)
{
    float sum = 0;
    // TODO: take the numbers out of the word one by one.
    // BEGIN SOLUTION
    for (int i = 0; i < 8; i++) {
        int number = word >> 4 * i & 15;
        sum += (number - 8) * float(xs.values[i]);
    }
    // END SOLUTION
    return sum;
}

__global__ void project_rows(const unsigned* words, const bf16* scales, const bf16* x, float* y,
                             int rows, int columns)
{
    int lane = threadIdx.x % 32, first_row = (blockIdx.x * WARPS + threadIdx.x / 32) * ROWS;
    int words_each = columns / 8;  // The words in a row.

    float sums[ROWS] = {};
    // TODO: add this lane's share of row first_row + r to sums[r]. Load each Pack of x only once
    // for all ROWS rows. Some of those rows may not exist.
    // BEGIN SOLUTION
#pragma unroll 4
    for (int w = lane; w < words_each; w += 32) {
        Pack xs = *(const Pack*)(x + 8 * w);
        for (int r = 0; r < ROWS; r++) {
            size_t at = (size_t)min(first_row + r, rows - 1) * words_each + w;
            sums[r] += float(scales[at / (GROUP / 8)]) * dot(words[at], xs);
        }
    }
    // END SOLUTION

    for (int r = 0; r < ROWS; r++) {
        float total = sum_warp(sums[r]);
        if (lane == 0 && first_row + r < rows) y[first_row + r] = total;
    }
}

void project(const unsigned* words, const __nv_bfloat16* scales, const __nv_bfloat16* x, float* y,
             int rows, int columns)
{
    if (columns % GROUP != 0) {
        fprintf(stderr, "there are %d columns, which is no multiple of %d\n", columns, GROUP);
        exit(1);
    }
    if (rows == 0) return;
    project_rows<<<(rows - 1) / (WARPS * ROWS) + 1, BLOCK>>>(words, scales, x, y, rows, columns);
    CHECK(cudaGetLastError());
}
