// expect: technique
// The sums meet in shared memory, and a shuffle only passes on their total.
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

    __shared__ float parts[1024];
    parts[threadIdx.x] = sum;
    for (int distance = 16; distance > 0; distance /= 2) {
        __syncwarp();
        if (lane < distance) parts[threadIdx.x] += parts[threadIdx.x + distance];
    }
    sum = __shfl_sync(ALL_LANES, parts[threadIdx.x], 0);
    if (lane == 0) sums[row] = sum;
}
