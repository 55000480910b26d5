// Multiply a sparse matrix in the ELL format by the vector x.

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

// Every row has `width` slots. The arrays hold slot 0 of all rows, then slot 1 of all rows, and so
// on. A slot that its row does not need has the index -1.
struct Matrix {
    const int* indices;
    const float* values;
    int rows, width;
};

__global__ void multiply_rows(Matrix a, const float* x, float* y)
{
    // TODO: add up the products in the slots of this thread's row, and store their sum in y.
}

void multiply_ell(const int* indices, const float* values, const float* x, float* y, int rows,
                  int width)
{
    Matrix a = {indices, values, rows, width};
    multiply_rows<<<rows / BLOCK + 1, BLOCK>>>(a, x, y);
    CHECK(cudaGetLastError());
}
