// Scan each group of 32 values on its own, with one warp.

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

constexpr int BLOCK = 256;
constexpr unsigned ALL_LANES = 0xffffffff;

// The sum of this lane's value and those of all lower lanes. The whole warp must call it.
__device__ int scan_warp(int value)
{
    // TODO: add in the lower lanes' values, in five rounds of __shfl_up_sync.
    return value;
}

__global__ void scan_each(const int* in, int* out, int n)
{
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    int value = scan_warp(i < n ? in[i] : 0);  // A spare thread takes part, with a 0.
    if (i < n) out[i] = value;
}

void scan_warps(const int* in, int* out, int n)
{
    scan_each<<<n / BLOCK + 1, BLOCK>>>(in, out, n);
    CHECK(cudaGetLastError());
}
