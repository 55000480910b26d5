// Sum each row of a matrix with one warp, which adds up its lanes' sums in registers.
//
// Launch: 256 threads a block, and enough blocks to give every row a warp.
// in is stored row by row. sums has an element for each row.

constexpr unsigned ALL_LANES = 0xffffffff;

extern "C" __global__ void sum_rows(const float* in, float* sums, int rows, int columns)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / 32, lane = thread % 32;
    if (row >= rows) return;  // A warp's lanes have the same row, so they all leave or all stay.

    float sum = 0.0f;
    for (int column = lane; column < columns; column += 32)
        sum += in[row * columns + column];

    for (int distance = 1; distance < 32; distance *= 2) {
        float theirs = __shfl_down_sync(ALL_LANES, sum, distance);
        if (lane % (2 * distance) == 0) sum += theirs;
    }
    if (lane == 0) sums[row] = sum;
}
