// One kernel stores every entry's product in global memory. A second gives each row eight lanes to add
// them up, however long the row is.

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

constexpr int BLOCK = 256, TEAM = 8;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void
multiply_entries(const int* indices, const float* values, const float* x, float* products, int entries)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < entries) products[i] = values[i] * x[indices[i]];
}

__global__ void sum_rows(const int* starts, const float* products, float* y, int rows)
{
    int row = blockIdx.x * (BLOCK / TEAM) + threadIdx.x / TEAM, member = threadIdx.x % TEAM;

    float sum = 0;
    if (row < rows) {
        int end = starts[row + 1];
        for (int i = starts[row] + member; i < end; i += TEAM) sum += products[i];
    }
    for (int distance = TEAM / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    if (row < rows && member == 0) y[row] = sum;
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a kernel.
static void* workspace(size_t bytes)
{
    static void* room = nullptr;
    static size_t size = 0;
    if (bytes > size) {
        CHECK(cudaFree(room));
        CHECK(cudaMalloc(&room, bytes));
        if (size == 0) atexit([] { cudaFree(room); });  // Frees it when the program ends.
        size = bytes;
    }
    return room;
}

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    float* products = (float*)workspace(entries * sizeof(float));
    multiply_entries<<<entries / BLOCK + 1, BLOCK>>>(indices, values, x, products, entries);
    CHECK(cudaGetLastError());
    sum_rows<<<rows / (BLOCK / TEAM) + 1, BLOCK>>>(starts, products, y, rows);
    CHECK(cudaGetLastError());
}
