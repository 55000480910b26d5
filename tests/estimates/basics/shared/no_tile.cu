// A transpose with no shared memory, which reads down the columns.
extern "C" __global__ void transpose(const float* in, float* out, int rows, int columns)
{
    int row = blockIdx.y * 32 + threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += 8) {
        int column = blockIdx.x * 32 + y;
        if (row < rows && column < columns) out[column * rows + row] = in[row * columns + column];
    }
}
