// Convolve an image with a filter that lies in constant memory.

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

constexpr int WIDTH = 32, HEIGHT = 16;

constexpr int MAX_SIDE = 31;
// TODO: declare an array in constant memory, with room for the largest filter.
// BEGIN SOLUTION
__constant__ float weights[MAX_SIDE * MAX_SIDE];
// END SOLUTION

// The image is cut into tiles of HEIGHT rows and WIDTH columns, and a block takes one. They are
// numbered row by row, since only a grid's x may be longer than 65535.
__host__ __device__ int across(int columns) { return (columns - 1) / WIDTH + 1; }
int tiles(int rows, int columns) { return ((rows - 1) / HEIGHT + 1) * across(columns); }
__device__ int top_of_tile(int columns) { return blockIdx.x / across(columns) * HEIGHT; }
__device__ int left_of_tile(int columns) { return blockIdx.x % across(columns) * WIDTH; }

// A pixel of the image, or 0 for one outside it.
__device__ float pixel_at(const float* image, int row, int column, int rows, int columns)
{
    bool is_inside = row >= 0 && row < rows && column >= 0 && column < columns;
    return is_inside ? image[(size_t)row * columns + column] : 0.0f;
}

__global__ void weigh(const float* image, float* out, int rows, int columns, int side)
{
    int row = top_of_tile(columns) + threadIdx.y, column = left_of_tile(columns) + threadIdx.x;
    if (row >= rows || column >= columns) return;

    float sum = 0.0f;
    // TODO: add up each weight times the pixel under it, with the weights from your array.
    // BEGIN SOLUTION
    int radius = side / 2;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            float pixel = pixel_at(image, row - radius + y, column - radius + x, rows, columns);
            sum += weights[y * side + x] * pixel;
        }
    // END SOLUTION
    out[(size_t)row * columns + column] = sum;
}

void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    if (rows == 0 || columns == 0) return;
    if (side > MAX_SIDE) {
        fprintf(stderr, "the filter's side is %d, and may be at most %d\n", side, MAX_SIDE);
        exit(1);
    }
    // TODO: copy the filter into your array. `filter` points to the card's memory.
    // BEGIN SOLUTION
    size_t bytes = side * side * sizeof(float);
    CHECK(cudaMemcpyToSymbolAsync(weights, filter, bytes, 0, cudaMemcpyDeviceToDevice));
    // END SOLUTION
    weigh<<<tiles(rows, columns), dim3(WIDTH, HEIGHT)>>>(image, out, rows, columns, side);
    CHECK(cudaGetLastError());
}
