// Convolve an image. Each thread works out a patch of outputs that is four pixels wide.
//
// The arrays start on a 16-byte boundary.

#include <cuda_pipeline.h>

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

constexpr int WARPS = 4;
constexpr int ROWS = 8;  // The rows in the patch of one thread.
constexpr int WIDTH = 4 * 32, HEIGHT = WARPS * ROWS;
constexpr int QUADS = 1 + 32 + 1;  // A row of the tile has a quad of halo on each side.
constexpr int MAX_SIDE = 31;
__constant__ float weights[MAX_SIDE * MAX_SIDE];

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

// Fills `tile` with the block's pixels and their halo. The whole block must call it.
template <int SIDE>
__device__ void load_tile(float4 tile[][QUADS], const float* image, int rows, int columns)
{
    int top = top_of_tile(columns) - SIDE / 2, left = left_of_tile(columns) - 4;
    for (int i = 32 * threadIdx.y + threadIdx.x; i < (HEIGHT + SIDE - 1) * QUADS; i += 32 * WARPS) {
        int y = i / QUADS, q = i % QUADS, row = top + y, column = left + 4 * q;
        auto pixel = [&](int k) { return pixel_at(image, row, column + k, rows, columns); };
        // A row starts on a 16-byte boundary only if the rows before it are whole quads.
        if (columns % 4 == 0 && row >= 0 && row < rows && column >= 0 && column < columns)
            __pipeline_memcpy_async(&tile[y][q], &image[(size_t)row * columns + column], 16);
        else
            tile[y][q] = {pixel(0), pixel(1), pixel(2), pixel(3)};
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();  // A thread goes on to read what others have loaded.
}

// Stores four outputs of one row, from `column` on, but none outside the image.
__device__ void store_quad(float* out, float sums[4], int row, int column, int rows, int columns)
{
    if (row >= rows || column >= columns) return;
    float* to = &out[(size_t)row * columns + column];
    if (columns % 4 == 0) {
        *reinterpret_cast<float4*>(to) = {sums[0], sums[1], sums[2], sums[3]};
        return;
    }
#pragma unroll
    for (int c = 0; c < 4; c++)
        if (column + c < columns) to[c] = sums[c];
}

template <int SIDE>
__global__ void weigh(const float* image, float* out, int rows, int columns)
{
    static_assert(SIDE / 2 <= 4, "the halo is only one quad wide");
    __shared__ float4 tile[HEIGHT + SIDE - 1][QUADS];
    load_tile<SIDE>(tile, image, rows, columns);

    // The windows of sums[r] have their top row in tile[first + r]. In any row, this thread's own
    // four columns are the quad threadIdx.x + 1.
    int first = threadIdx.y * ROWS;
    float sums[ROWS][4] = {};
    // TODO: for each row that the windows cover, read the thread's own quad and the one on each
    // side of it. Add their pixels, times the right weights, to each sum whose window they are in.
    // BEGIN SOLUTION
#pragma unroll
    for (int y = 0; y < ROWS + SIDE - 1; y++) {
        const float4* quads = &tile[first + y][threadIdx.x];
        float4 left = quads[0], own = quads[1], right = quads[2];
        float pixels[12] = {left.x, left.y, left.z, left.w, own.x, own.y, own.z, own.w,
                            right.x, right.y, right.z, right.w};
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            if (y - r < 0 || y - r >= SIDE) continue;
#pragma unroll
            for (int x = 0; x < SIDE; x++)
#pragma unroll
                for (int c = 0; c < 4; c++)
                    sums[r][c] += weights[(y - r) * SIDE + x] * pixels[4 + c - SIDE / 2 + x];
        }
    }
    // END SOLUTION

    int row = top_of_tile(columns) + first, column = left_of_tile(columns) + 4 * threadIdx.x;
    // Nearly every patch lies wholly inside the image, and so needs one test and not one a row.
    if (columns % 4 == 0 && row + ROWS <= rows && column < columns) {
        float4* to = reinterpret_cast<float4*>(&out[(size_t)row * columns + column]);
#pragma unroll
        for (int r = 0; r < ROWS; r++, to += columns / 4)
            *to = {sums[r][0], sums[r][1], sums[r][2], sums[r][3]};
        return;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) store_quad(out, sums[r], row + r, column, rows, columns);
}

// The plain way, for a filter that has no kernel of its own.
__global__ void weigh_any(const float* image, float* out, int rows, int columns, int side)
{
    int top = top_of_tile(columns), left = left_of_tile(columns), radius = side / 2;
    for (int row = top + threadIdx.y; row < min(top + HEIGHT, rows); row += WARPS)
        for (int column = left + threadIdx.x; column < min(left + WIDTH, columns); column += 32) {
            float sum = 0.0f;
            for (int y = 0; y < side; y++)
                for (int x = 0; x < side; x++)
                    sum += weights[y * side + x] *
                           pixel_at(image, row - radius + y, column - radius + x, rows, columns);
            out[(size_t)row * columns + column] = sum;
        }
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

    dim3 grid(tiles(rows, columns)), block(32, WARPS);
    if (side == 3) weigh<3><<<grid, block>>>(image, out, rows, columns);
    else if (side == 5) weigh<5><<<grid, block>>>(image, out, rows, columns);
    else if (side == 7) weigh<7><<<grid, block>>>(image, out, rows, columns);
    else weigh_any<<<grid, block>>>(image, out, rows, columns, side);
    CHECK(cudaGetLastError());
}
