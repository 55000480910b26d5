// The batched layer with two tiles: one is filled while the other is read.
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

// Adds the tile's inputs, times their weights for output o, to the sums of the GROUP positions.
__device__ void add(float sum[GROUP], const float tile[GROUP][TILE], const float* weights,
                    int inputs, int outputs, int o, int i0)
{
    int depth = o < outputs ? min(TILE, inputs - i0) : 0;
    for (int i = 0; i < depth; i++) {
        float weight = weights[(i0 + i) * outputs + o];
        for (int p = 0; p < GROUP; p++) sum[p] += tile[p][i] * weight;
    }
}

extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                 float* out, int inputs, int outputs, int count)
{
    __shared__ float tiles[2][GROUP][TILE];

    int o = blockIdx.x * TILE + threadIdx.x;
    int p0 = blockIdx.y * GROUP;

    float sum[GROUP] = {};
    fill(tiles[0], in, inputs, count, p0, 0);
    for (int round = 0; round * TILE < inputs; round++) {
        __syncthreads();
        if ((round + 1) * TILE < inputs)
            fill(tiles[(round + 1) % 2], in, inputs, count, p0, (round + 1) * TILE);
        add(sum, tiles[round % 2], weights, inputs, outputs, o, round * TILE);
    }

    for (int p = 0; p < GROUP; p++)
        if (o < outputs && p0 + p < count) out[(p0 + p) * outputs + o] = fmaxf(sum[p] + bias[o], 0);
}
