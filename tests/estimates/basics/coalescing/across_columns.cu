// A warp's lanes go across the columns of a matrix that is stored column by column.
extern "C" __global__ void add_bias(const float* in, const float* bias, float* out, int rows, int columns)
{
    int column = blockIdx.y * 32 + threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += 8) {
        int row = blockIdx.x * 32 + y;
        if (row < rows && column < columns) out[column * rows + row] = in[column * rows + row] + bias[column];
    }
}
