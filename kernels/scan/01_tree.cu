// Add up an array. Each block adds its values as a tree in shared memory.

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

constexpr int BLOCK = 1024;

// The sum of the block's values. Every thread must call it, and only thread 0 gets the answer.
__device__ float sum_block(float value)
{
    __shared__ float sums[BLOCK];
    sums[threadIdx.x] = value;

    // TODO: add the sums in pairs, round after round, until sums[0] holds them all.

    return threadIdx.x == 0 ? sums[0] : 0.0f;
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
