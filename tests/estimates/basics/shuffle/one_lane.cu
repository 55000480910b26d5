// One lane of each warp sums the whole row.
extern "C" __global__ void sum_rows(const float* in, float* sums, int rows, int columns)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / 32;
    if (row >= rows || thread % 32 != 0) return;
    float sum = 0.0f;
    for (int column = 0; column < columns; column++) sum += in[row * columns + column];
    sums[row] = sum;
}
