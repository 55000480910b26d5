__global__ void naive(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    // TODO: work out this thread's pixel of `out`, if it has one.
    // BEGIN SOLUTION
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows || column >= columns) return;
    float sum = 0;
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++) {
            int y = row + i - side / 2, x = column + j - side / 2;
            if (y >= 0 && y < rows && x >= 0 && x < columns)
                sum += image[y * columns + x] * filter[i * side + j];
        }
    out[row * columns + column] = sum;
    // END SOLUTION
}

void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    dim3 block(16, 16), grid((columns + 15) / 16, (rows + 15) / 16);
    naive<<<grid, block>>>(image, filter, out, rows, columns, side);
}
