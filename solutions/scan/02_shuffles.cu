// Add up an array. Each warp adds its values by shuffles, and one warp adds the warps' totals.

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

constexpr int BLOCK = 1024, WARPS = BLOCK / 32;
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
    // TODO: add up each warp's values, pass the totals through shared memory, and add those up.
    // BEGIN SOLUTION
    __shared__ float totals[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    value = sum_warp(value);
    if (lane == 0) totals[warp] = value;
    __syncthreads();  // Warp 0 must not read a total that is still to come.

    if (warp == 0) value = sum_warp(lane < WARPS ? totals[lane] : 0.0f);
    // END SOLUTION
    return value;
}

__global__ void add_up(const float* in, float* total, int n)
{
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    float value = sum_block(i < n ? in[i] : 0.0f);
    if (threadIdx.x == 0) atomicAdd(total, value);
}

void sum(const float* in, float* total, int n)
{
    CHECK(cudaMemsetAsync(total, 0, sizeof(float)));
    add_up<<<n / BLOCK + 1, BLOCK>>>(in, total, n);
    CHECK(cudaGetLastError());
}
