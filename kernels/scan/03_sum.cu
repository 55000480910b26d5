// Add up an array. Each thread adds many values by itself, before the threads work together.
//
// `in` starts on a 16-byte boundary.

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

constexpr int WARPS = 32, BLOCK = 32 * WARPS;
constexpr int QUADS = 8;                  // The groups of four values that a thread takes.
constexpr int TILE = 4 * QUADS * BLOCK;   // The values that a block takes.
constexpr unsigned ALL_LANES = 0xffffffff;

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The sum of the block's values. Every thread must call it, and only thread 0 gets the answer.
__device__ float sum_block(float value)
{
    __shared__ float totals[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    value = sum_warp(value);
    if (lane == 0) totals[warp] = value;
    __syncthreads();  // Warp 0 must not read a total that is still to come.

    if (warp == 0) value = sum_warp(lane < WARPS ? totals[lane] : 0.0f);
    return value;
}

// This thread's part of the sum of the TILE values that start at `tile`.
__device__ float sum_own_part(const float* tile)
{
    float own = 0.0f;
    // TODO: load QUADS float4s, so that the block's threads take each value once, and add them up.
    return own;
}

__global__ void add_up(const float* in, float* total, int n)
{
    unsigned first = blockIdx.x * TILE;
    float own = 0.0f;
    if (first + TILE <= n)
        own = sum_own_part(in + first);
    else  // Only the last tile is short, so it may as well be slow.
        for (unsigned i = first + threadIdx.x; i < n; i += BLOCK) own += in[i];

    own = sum_block(own);
    if (threadIdx.x == 0) atomicAdd(total, own);
}

void sum(const float* in, float* total, int n)
{
    CHECK(cudaMemsetAsync(total, 0, sizeof(float)));
    add_up<<<n / TILE + 1, BLOCK>>>(in, total, n);
    CHECK(cudaGetLastError());
}
