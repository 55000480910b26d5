// Convolve a line of values with a filter of `side` weights. Values beyond its ends count as 0.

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

__global__ void weigh(const float* in, const float* filter, float* out, int n, int side)
{
    // TODO: give each thread one output. Lay the filter's middle on that place, and add up each
    // weight times the value under it.
}

void convolve_line(const float* in, const float* filter, float* out, int n, int side)
{
    weigh<<<n / BLOCK + 1, BLOCK>>>(in, filter, out, n, side);
    CHECK(cudaGetLastError());
}
