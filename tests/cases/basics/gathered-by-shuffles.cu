// expect: pass
// Each lane fetches the 32 sums one by one.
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

    float total = 0.0f;
    for (int other = 0; other < 32; other++) total += __shfl_sync(ALL_LANES, sum, other);
    if (lane == 31) sums[row] = total;
}
