// Take one step of the Game of Life, on a board whose opposite edges are joined.
//
// A cell is 1 if it is alive, and otherwise 0. Both boards are in the card's memory, row by row.

// TODO: write the kernel, and the function that launches it.
// BEGIN SOLUTION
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

constexpr int WIDTH = 128, HEIGHT = 16;

// The board is cut into tiles of HEIGHT rows and WIDTH columns, and a block takes one. They are
// numbered row by row, since only a grid's x may be longer than 65535.
__host__ __device__ int across(int columns) { return (columns - 1) / WIDTH + 1; }
int tiles(int rows, int columns) { return ((rows - 1) / HEIGHT + 1) * across(columns); }
__device__ int top_of_tile(int columns) { return blockIdx.x / across(columns) * HEIGHT; }
__device__ int left_of_tile(int columns) { return blockIdx.x % across(columns) * WIDTH; }

// A thread walks down one column of its block's tile. Of each row it keeps only its own cell, and
// the sum of that cell and the two beside it.
__global__ void step(const int* __restrict__ board, int* __restrict__ next, int rows, int columns)
{
    int top = top_of_tile(columns), column = left_of_tile(columns) + threadIdx.x;
    if (column >= columns) return;
    int west = column > 0 ? column - 1 : columns - 1, east = column + 1 < columns ? column + 1 : 0;

    struct Three { int middle, sum; };
    auto three_in = [&](int row) {
        const int* cells = &board[(size_t)row * columns];
        return Three{cells[column], cells[west] + cells[column] + cells[east]};
    };

    Three north = three_in(top > 0 ? top - 1 : rows - 1), here = three_in(top);
    int end = min(top + HEIGHT, rows);
#pragma unroll 4
    for (int row = top; row < end; row++) {
        Three south = three_in(row + 1 < rows ? row + 1 : 0);
        int neighbours = north.sum + here.sum + south.sum - here.middle;
        bool lives = neighbours == 3 || (neighbours == 2 && here.middle == 1);
        next[(size_t)row * columns + column] = lives;
        north = here;
        here = south;
    }
}
// END SOLUTION

void life(const int* board, int* next, int rows, int columns)
{
    // BEGIN SOLUTION
    if (rows == 0 || columns == 0) return;
    step<<<tiles(rows, columns), WIDTH>>>(board, next, rows, columns);
    CHECK(cudaGetLastError());
    // END SOLUTION
}
