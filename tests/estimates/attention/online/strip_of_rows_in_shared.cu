// A block of one warp takes 32 rows, a lane for each. Squares of them pass through shared memory, with
// no padding, so that global memory is read and written along the rows.

#include <cfloat>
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

constexpr int SIDE = 32;

__global__ void softmax_strips(const float* in, float* out, int rows, int columns)
{
    __shared__ float square[SIDE][SIDE];
    int lane = threadIdx.x, height = min(SIDE, rows - (int)blockIdx.x * SIDE);
    in += (size_t)blockIdx.x * SIDE * columns;
    out += (size_t)blockIdx.x * SIDE * columns;

    auto fetch = [&](int left) {
        __syncthreads();  // Everyone is done with the last square.
        if (left + lane < columns)
            for (int y = 0; y < height; y++) square[y][lane] = in[y * columns + left + lane];
        __syncthreads();  // The square is full before a lane reads its row.
    };

    float top = -FLT_MAX, sum = 0;
    for (int left = 0; left < columns; left += SIDE) {
        fetch(left);
        if (lane < height)
            for (int x = 0; x < min(SIDE, columns - left); x++) {
                float value = square[lane][x], new_top = fmaxf(top, value);
                sum = sum * expf(top - new_top) + expf(value - new_top);
                top = new_top;
            }
    }

    for (int left = 0; left < columns; left += SIDE) {
        fetch(left);
        if (lane < height)
            for (int x = 0; x < min(SIDE, columns - left); x++)
                square[lane][x] = expf(square[lane][x] - top) / sum;
        __syncthreads();  // Every row is finished before a lane stores its column.
        if (left + lane < columns)
            for (int y = 0; y < height; y++) out[y * columns + left + lane] = square[y][lane];
    }
}

void softmax(const float* in, float* out, int rows, int columns)
{
    if (rows == 0) return;
    softmax_strips<<<(rows - 1) / SIDE + 1, SIDE>>>(in, out, rows, columns);
    CHECK(cudaGetLastError());
}
