// Convolve an image with a square filter. Pixels outside the image count as 0.
//
// The image, the filter and `out` are all stored row by row.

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

// The image is cut into tiles of HEIGHT rows and WIDTH columns, and a block takes one. They are
// numbered row by row, since only a grid's x may be longer than 65535.
__host__ __device__ int across(int columns) { return (columns - 1) / WIDTH + 1; }
int tiles(int rows, int columns) { return ((rows - 1) / HEIGHT + 1) * across(columns); }
__device__ int top_of_tile(int columns) { return blockIdx.x / across(columns) * HEIGHT; }
__device__ int left_of_tile(int columns) { return blockIdx.x % across(columns) * WIDTH; }

// A pixel of the image, or 0 for one outside it.
__device__ float pixel_at(const float* image, int row, int column, int rows, int columns)
{
    float pixel = 0.0f;
    // TODO: load the pixel, if it is inside.
    return pixel;
}

__global__ void
weigh(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    // TODO: find this thread's pixel in the block's tile, and work out its output.
}

void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    if (rows == 0 || columns == 0) return;
    weigh<<<tiles(rows, columns), dim3(WIDTH, HEIGHT)>>>(image, filter, out, rows, columns, side);
    CHECK(cudaGetLastError());
}
