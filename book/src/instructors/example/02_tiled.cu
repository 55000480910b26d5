constexpr int TILE = 16;

__global__ void tiled(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    // The block's pixels with a border of side / 2 around them, `width` to a row.
    extern __shared__ float tile[];
    int width = TILE + side - 1, top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    // TODO: fill the tile, and then work out this thread's pixel from it.
    // BEGIN SOLUTION
    for (int k = threadIdx.y * TILE + threadIdx.x; k < width * width; k += TILE * TILE) {
        int y = top + k / width - side / 2, x = left + k % width - side / 2;
        tile[k] = y >= 0 && y < rows && x >= 0 && x < columns ? image[y * columns + x] : 0;
    }
    // Each thread reads pixels that others have stored.
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++)
            sum += tile[(threadIdx.y + i) * width + threadIdx.x + j] * filter[i * side + j];
    int row = top + threadIdx.y, column = left + threadIdx.x;
    if (row < rows && column < columns) out[row * columns + column] = sum;
    // END SOLUTION
}

void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    dim3 block(TILE, TILE), grid((columns + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    int width = TILE + side - 1;
    tiled<<<grid, block, width * width * sizeof(float)>>>(image, filter, out, rows, columns, side);
}
