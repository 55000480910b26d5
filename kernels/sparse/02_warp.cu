// Multiply a sparse matrix by the vector x, with a warp for each row.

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

// Row r has the entries from starts[r] up to, but not including, starts[r + 1]. Entry i is in the
// column indices[i], and has the value values[i].
struct Matrix {
    const int* starts;
    const int* indices;
    const float* values;
    int rows, entries;
};

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

__global__ void multiply_rows(Matrix a, const float* x, float* y)
{
    // TODO: let the warp's 32 lanes share one row, and let one of them store its sum in y.
}

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    Matrix a = {starts, indices, values, rows, entries};
    multiply_rows<<<rows / WARPS + 1, BLOCK>>>(a, x, y);
    CHECK(cudaGetLastError());
}
