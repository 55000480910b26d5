// Only the grid's first row of threads works. Each keeps its bias and walks down a whole column.

extern "C" __global__ void add_bias(const float* in, const float* bias, float* out,
                                    int rows, int columns)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.y > 0 || threadIdx.y > 0 || column >= columns) return;

    float own_bias = bias[column];
    for (int row = 0; row < rows; row++)
        out[row * columns + column] = in[row * columns + column] + own_bias;
}
