// Multiply a sparse matrix by the vector x, with a thread for each row.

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

// Row r has the entries from starts[r] up to, but not including, starts[r + 1]. Entry i is in the
// column indices[i], and has the value values[i].
struct Matrix {
    const int* starts;
    const int* indices;
    const float* values;
    int rows, entries;
};

__global__ void multiply_rows(Matrix a, const float* x, float* y)
{
    // TODO: add up the products of this thread's row, and store their sum in y.
}

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    Matrix a = {starts, indices, values, rows, entries};
    multiply_rows<<<rows / BLOCK + 1, BLOCK>>>(a, x, y);
    CHECK(cudaGetLastError());
}
