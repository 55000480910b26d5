// Add a bias to every row of a matrix, with a grid of two dimensions.
//
// Launch: blocks of 32 x 8 threads. The grid covers the columns along x and the rows along y.
// in and out are stored row by row. bias has an element for each column.

extern "C" __global__ void add_bias(const float* in, const float* bias, float* out,
                                    int rows, int columns)
{
    unsigned r = threadIdx.y + blockIdx.y * blockDim.y;
    unsigned c = threadIdx.x + blockIdx.x * blockDim.x;
    if (r >= rows) return;
    if (c >= columns) return;
    const float* from = in + r * columns;
    float* to = out + r * columns;
    to[c] = from[c] + bias[c];
}
