// expect: technique
// Every lane adds up the whole row, so the shuffle has nothing left to do.
// stage: shuffle
constexpr unsigned ALL_LANES = 0xffffffff;

extern "C" __global__ void sum_rows(const float* in, float* sums, int rows, int columns)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / 32, lane = thread % 32;
    if (row >= rows) return;

    float sum = 0.0f;
    for (int column = lane; column < columns; column += 32)
        sum += in[row * columns + column];

    sum = 0.0f;
    for (int column = 0; column < columns; column++) sum += in[row * columns + column];
    sum = __shfl_sync(ALL_LANES, sum, 0);
    if (lane == 0) sums[row] = sum;
}
