// The layer for a batch of positions. A thread loads each weight once, for GROUP positions.
//
// in is count x inputs and out is count x outputs, row-major, with a row for each position.
// Launch: TILE threads a block, in a grid of ceil(outputs / TILE) x ceil(count / GROUP).

constexpr int GROUP = 8;  // positions that a block works on
constexpr int TILE = 64;  // inputs of each position that it holds at a time

// Copies inputs i0 onward of positions p0 onward, with zeros past the edges. A column a thread.
__device__ void fill(float tile[GROUP][TILE], const float* in, int inputs, int count, int p0, int i0)
{
    int i = i0 + threadIdx.x;
    for (int p = 0; p < GROUP; p++)
        tile[p][threadIdx.x] = p0 + p < count && i < inputs ? in[(p0 + p) * inputs + i] : 0;
}

extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                 float* out, int inputs, int outputs, int count)
{
    __shared__ float tile[GROUP][TILE];

    int o = blockIdx.x * TILE + threadIdx.x;
    int p0 = blockIdx.y * GROUP;

    float sum[GROUP] = {};
    for (int i0 = 0; i0 < inputs; i0 += TILE) {
        fill(tile, in, inputs, count, p0, i0);
        __syncthreads();
        for (int i = 0; i < TILE; i++) {
            float weight = 0;
            if (o < outputs && i0 + i < inputs) weight = weights[(i0 + i) * outputs + o];
            for (int p = 0; p < GROUP; p++) sum[p] += weight * tile[p][i];
        }
        __syncthreads();
    }

    for (int p = 0; p < GROUP; p++)
        if (o < outputs && p0 + p < count) out[(p0 + p) * outputs + o] = fmaxf(sum[p] + bias[o], 0);
}
