// One warp of each block holds the whole tile in registers, and transposes it by five rounds of shuffles.

constexpr int TILE = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

extern "C" __global__ void transpose(const float* in, float* out, int rows, int columns)
{
    if (threadIdx.y > 0) return;
    int first_row = blockIdx.y * TILE, first_column = blockIdx.x * TILE, lane = threadIdx.x;

    float held[TILE];
#pragma unroll
    for (int y = 0; y < TILE; y++) {
        int row = first_row + y, column = first_column + lane;
        held[y] = row < rows && column < columns ? in[row * columns + column] : 0.0f;
    }

    // Each round swaps one bit of the lane's number with the same bit of the register's.
#pragma unroll
    for (int round = 0; round < 5; round++) {
        int bit = 1 << round;
        bool is_upper = lane & bit;
#pragma unroll
        for (int y = 0; y < TILE; y++) {
            if (y & bit) continue;
            float got = __shfl_xor_sync(ALL_LANES, is_upper ? held[y] : held[y | bit], bit);
            held[y] = is_upper ? got : held[y];
            held[y | bit] = is_upper ? held[y | bit] : got;
        }
    }

#pragma unroll
    for (int y = 0; y < TILE; y++) {
        int row = first_row + lane, column = first_column + y;
        if (row < rows && column < columns) out[column * rows + row] = held[y];
    }
}
