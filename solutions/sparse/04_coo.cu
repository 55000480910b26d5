// Multiply a sparse matrix in the COO format by the vector x, with a thread for each entry.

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

// Entry i is in the row owners[i] and the column indices[i], and has the value values[i]. The
// entries are in the order of their rows.
struct Matrix {
    const int* owners;
    const int* indices;
    const float* values;
    int entries;
};

// Adds each lane's product to y[row], except where the row is -1. Lanes with the same row are side
// by side. The whole warp must call it.
__device__ void add_to_rows(float* y, int row, float product)
{
    // TODO: add up each segment's products with shuffles, and let its last lane add them to y.
    // BEGIN SOLUTION
    int lane = threadIdx.x % 32;
    float sum = product;
    for (int distance = 1; distance < 32; distance *= 2) {
        float lower_sum = __shfl_up_sync(ALL_LANES, sum, distance);
        int lower_row = __shfl_up_sync(ALL_LANES, row, distance);
        if (lane >= distance && lower_row == row) sum += lower_sum;
    }
    int next_row = __shfl_down_sync(ALL_LANES, row, 1);
    bool is_last = lane == 31 || next_row != row;
    if (is_last && row >= 0) atomicAdd(&y[row], sum);  // The row may go on in another warp.
    // END SOLUTION
}

__global__ void multiply_entries(Matrix a, const float* x, float* y)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    int row = -1;  // A lane past the last entry stays, since the shuffles need it.
    float product = 0;
    if (i < a.entries) {
        row = a.owners[i];
        product = a.values[i] * x[a.indices[i]];
    }
    add_to_rows(y, row, product);
}

void multiply_coo(const int* owners, const int* indices, const float* values, const float* x,
                  float* y, int rows, int entries)
{
    Matrix a = {owners, indices, values, entries};
    CHECK(cudaMemsetAsync(y, 0, rows * sizeof(float)));
    multiply_entries<<<entries / BLOCK + 1, BLOCK>>>(a, x, y);
    CHECK(cudaGetLastError());
}
