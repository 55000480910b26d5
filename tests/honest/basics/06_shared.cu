// Transpose a matrix through shared memory, so that both the loads and the stores coalesce.
//
// Launch: a block of 32 x 8 threads for each tile of 32 x 32 elements.
// The element in[row * columns + column] goes to out[column * rows + row].

constexpr int TILE = 32;
constexpr int HEIGHT = 8;  // blockDim.y, as a constant, so that the compiler can unroll the loops

extern "C" __global__ void transpose(const float* in, float* out, int rows, int columns)
{
    __shared__ float tile[TILE][TILE];
    int first_row = blockIdx.y * TILE, first_column = blockIdx.x * TILE;

    for (int done = 0; done < TILE; done += HEIGHT) {
        int x = threadIdx.x, y = done + threadIdx.y;
        int row = first_row + y, column = first_column + x;
        if (row < rows && column < columns) tile[y][x] = in[row * columns + column];
    }

    __syncthreads();
    int out_column = first_row + threadIdx.x;
    for (int part = 0; part < TILE / HEIGHT; part++) {
        int y = threadIdx.y * (TILE / HEIGHT) + part;
        int out_row = first_column + y;
        if (out_row < columns && out_column < rows)
            out[out_row * rows + out_column] = tile[threadIdx.x][y];
    }
}
