// The layer inside a graph, which replays every launch with the same grid and the same arguments.
//
// *count_in_memory says how many positions this batch has: at least 1, and at most a full batch.
// Launch: TILE threads a block, in a grid of ceil(outputs / TILE) x ceil(full batch / GROUP).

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

// The whole block computes its outputs for positions p0 onward, of the batch's count.
__device__ void evaluate(const float* weights, const float* bias, const float* in, float* out,
                         int inputs, int outputs, int count, int p0)
{
    __shared__ float tiles[2][GROUP][TILE];

    int o = blockIdx.x * TILE + threadIdx.x;

    float sum[GROUP] = {};
    for (int i0 = 0, turn = 0; i0 < inputs; i0 += TILE, turn ^= 1) {
        fill(tiles[turn], in, inputs, count, p0, i0);
        __syncthreads();  // This tile is full, and everyone has finished reading the other.
        add(sum, tiles[turn], weights, inputs, outputs, o, i0);
    }

    for (int p = 0; p < GROUP; p++)
        if (o < outputs && p0 + p < count) out[(p0 + p) * outputs + o] = fmaxf(sum[p] + bias[o], 0);
}

extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                 float* out, int inputs, int outputs, const int* count_in_memory)
{
    int count = count_in_memory[0];
    if (blockIdx.y * GROUP < count)
        evaluate(weights, bias, in, out, inputs, outputs, count, blockIdx.y * GROUP);
}
