// Scan each group of 1024 values on its own, with one block.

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
constexpr unsigned ALL_LANES = 0xffffffff;

// The sum of this lane's value and those of all lower lanes. The whole warp must call it.
__device__ int scan_warp(int value)
{
    int lane = threadIdx.x % 32;
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane >= distance) value += lower;
    }
    return value;
}

// The sum of this thread's value and those of all lower threads. The whole block must call it.
__device__ int scan_block(int value)
{
    // TODO: scan within each warp, scan the warps' totals, and add to each value the total of
    // the warps before its own.
    return value;
}

__global__ void scan_each(const int* in, int* out, int n)
{
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    int value = scan_block(i < n ? in[i] : 0);  // A spare thread takes part, with a 0.
    if (i < n) out[i] = value;
}

void scan_blocks(const int* in, int* out, int n)
{
    scan_each<<<n / BLOCK + 1, BLOCK>>>(in, out, n);
    CHECK(cudaGetLastError());
}
