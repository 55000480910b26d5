// Add a bias to every row of a matrix that is stored column by column.
//
// Launch: a block of 32 x 8 threads for each tile of 32 x 32 elements.
// In both in and out, the element (row, column) is at column * rows + row.

constexpr int TILE = 32;
constexpr int HEIGHT = 8;  // blockDim.y, as a constant, so that the compiler can unroll the loop

extern "C" __global__ void add_bias(const float* in, const float* bias, float* out,
                                    int rows, int columns)
{
    int first_row = blockIdx.x * TILE, first_column = blockIdx.y * TILE;

    // Between them, the block's threads visit every pair (x, y) from (0, 0) to (31, 31).
    for (int done = 0; done < TILE; done += HEIGHT) {
        int x = threadIdx.x, y = done + threadIdx.y;

        if (first_row + x >= rows || first_column + y >= columns) continue;
        int at = (first_column + y) * rows + first_row + x;
        out[at] = bias[first_column + y] + in[at];
    }
}
