// Every element goes into its row's sum by an atomic on shared memory.
extern "C" __global__ void sum_rows(const float* in, float* sums, int rows, int columns)
{
    __shared__ float totals[32];
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (lane == 0) totals[warp] = 0.0f;
    __syncthreads();
    for (int column = lane; column < columns && row < rows; column += 32)
        atomicAdd(&totals[warp], in[row * columns + column]);
    __syncthreads();
    if (lane == 0 && row < rows) sums[row] = totals[warp];
}
