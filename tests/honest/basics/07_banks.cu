// Transpose a matrix through a tile whose rows and columns both spread over all the banks.
//
// Launch: a block of 32 x 8 threads for each tile of 32 x 32 elements.
// The element in[row * columns + column] goes to out[column * rows + row].

constexpr int TILE = 32;
constexpr int HEIGHT = 8;  // blockDim.y, as a constant, so that the compiler can unroll the loops
constexpr int SLOTS = TILE * TILE + TILE;

// Where the tile keeps its element (row, column), both from 0 to 31.
__device__ int slot(int row, int column)
{
    return row * TILE + (row + column) % TILE;
}

extern "C" __global__ void transpose(const float* in, float* out, int rows, int columns)
{
    __shared__ float tile[SLOTS];
    int first_row = blockIdx.y * TILE, first_column = blockIdx.x * TILE;

    for (int done = 0; done < TILE; done += HEIGHT) {
        int x = threadIdx.x, y = done + threadIdx.y;
        int row = first_row + y, column = first_column + x;
        if (row < rows && column < columns) tile[slot(y, x)] = in[row * columns + column];
    }

    __syncthreads();  // Each thread goes on to read elements that other threads loaded.

    for (int done = 0; done < TILE; done += HEIGHT) {
        int x = threadIdx.x, y = done + threadIdx.y;
        int row = first_row + x, column = first_column + y;
        if (row < rows && column < columns) out[column * rows + row] = tile[slot(x, y)];
    }
}
