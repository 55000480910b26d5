// Convolve an image. The common sizes of filter each get a kernel whose loops are written out.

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
__constant__ float weights[MAX_SIDE * MAX_SIDE];
typedef float Tile[HEIGHT + MAX_SIDE - 1][WIDTH + MAX_SIDE - 1];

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

// Fills `tile` with the block's pixels and their halo. tile[0][0] lies side / 2 above and to the
// left of the block's first pixel. The whole block must call it.
__device__ void load_tile(Tile tile, const float* image, int rows, int columns, int side)
{
    int top = top_of_tile(columns), left = left_of_tile(columns);
    int radius = side / 2;
    for (int y = threadIdx.y; y < HEIGHT + side - 1; y += HEIGHT)
        for (int x = threadIdx.x; x < WIDTH + side - 1; x += WIDTH)
            tile[y][x] = pixel_at(image, top - radius + y, left - radius + x, rows, columns);
    __syncthreads();  // A thread goes on to read what others have loaded.
}

// FIXED is the filter's side, or 0 in the copy of the kernel that takes any side.
template <int FIXED>
__global__ void weigh(const float* image, float* out, int rows, int columns, int side)
{
    // TODO: if there is a FIXED side, let the compiler know that `side` has that value.
    // BEGIN SOLUTION
    if (FIXED > 0) side = FIXED;
    // END SOLUTION

    __shared__ Tile tile;
    load_tile(tile, image, rows, columns, side);

    int row = top_of_tile(columns) + threadIdx.y, column = left_of_tile(columns) + threadIdx.x;
    if (row >= rows || column >= columns) return;

    float sum = 0.0f;
#pragma unroll
    for (int y = 0; y < side; y++)
#pragma unroll
        for (int x = 0; x < side; x++)
            sum += weights[y * side + x] * tile[threadIdx.y + y][threadIdx.x + x];
    out[(size_t)row * columns + column] = sum;
}

static void set_weights(const float* filter, int side)
{
    if (side > MAX_SIDE) {
        fprintf(stderr, "the filter's side is %d, and may be at most %d\n", side, MAX_SIDE);
        exit(1);
    }
    size_t bytes = side * side * sizeof(float);
    CHECK(cudaMemcpyToSymbolAsync(weights, filter, bytes, 0, cudaMemcpyDeviceToDevice));
}

void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    if (rows == 0 || columns == 0) return;
    set_weights(filter, side);

    auto kernel = weigh<0>;
    if (side == 3) kernel = weigh<3>;
    if (side == 5) kernel = weigh<5>;
    // TODO: give the side 7 a copy of its own too.
    // BEGIN SOLUTION
    if (side == 7) kernel = weigh<7>;
    // END SOLUTION
    kernel<<<tiles(rows, columns), dim3(WIDTH, HEIGHT)>>>(image, out, rows, columns, side);
    CHECK(cudaGetLastError());
}
