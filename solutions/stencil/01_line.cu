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
    // BEGIN SOLUTION
    long long i = (long long)blockIdx.x * BLOCK + threadIdx.x;
    if (i >= n) return;

    int radius = side / 2;
    float sum = 0.0f;
    for (int k = 0; k < side; k++) {
        long long from = i - radius + k;
        if (from >= 0 && from < n) sum += filter[k] * in[from];
    }
    out[i] = sum;
    // END SOLUTION
}

void convolve_line(const float* in, const float* filter, float* out, int n, int side)
{
    weigh<<<n / BLOCK + 1, BLOCK>>>(in, filter, out, n, side);
    CHECK(cudaGetLastError());
}
