// Right for up to 1024 columns.

extern "C" __global__ void add_bias(const float* in, const float* bias, float* out,
                                    int rows, int columns)
{
    __shared__ float cached[1024];
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;

    if (threadIdx.y == 0 && column < columns) cached[column] = bias[column];
    __syncthreads();
    if (row < rows && column < columns)
        out[row * columns + column] = in[row * columns + column] + cached[column];
}
