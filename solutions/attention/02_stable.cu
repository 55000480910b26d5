// The softmax of each row, with no overflow however large the values are. A block takes a row.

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

// The sum of the block's values, in every thread. The whole block must call it.
__device__ float sum_block(float value)
{
    __shared__ float sums[WARPS];
    int lane = threadIdx.x % 32;
    value = sum_warp(value);
    __syncthreads();  // A slow warp may still be reading the sums of an earlier call.
    if (lane == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();  // Every warp needs all the sums.
    return sum_warp(lane < WARPS ? sums[lane] : 0);
}

// The largest of the block's values, in the same way.
__device__ float max_block(float value)
{
    __shared__ float tops[WARPS];
    int lane = threadIdx.x % 32;
    value = max_warp(value);
    __syncthreads();
    if (lane == 0) tops[threadIdx.x / 32] = value;
    __syncthreads();
    return max_warp(tops[lane % WARPS]);
}

__global__ void softmax_rows(const float* in, float* out, int columns)
{
    in += (size_t)blockIdx.x * columns;  // From here on, `in` and `out` are this block's row.
    out += (size_t)blockIdx.x * columns;

    // TODO: go over the row three times: for its top, for the sum of its weights, and to store.
    // BEGIN SOLUTION
    float top = -FLT_MAX;
    for (int i = threadIdx.x; i < columns; i += BLOCK) top = fmaxf(top, in[i]);
    top = max_block(top);

    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += BLOCK) sum += __expf(in[i] - top);
    float share = 1 / sum_block(sum);

    for (int i = threadIdx.x; i < columns; i += BLOCK) out[i] = __expf(in[i] - top) * share;
    // END SOLUTION
}

void softmax(const float* in, float* out, int rows, int columns)
{
    if (rows == 0) return;
    softmax_rows<<<rows, BLOCK>>>(in, out, columns);
    CHECK(cudaGetLastError());
}
