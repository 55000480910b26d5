// expect: technique
// It needs no barrier because it reads every input from global memory.
// stage: overlapped
constexpr int GROUP = 8;
constexpr int TILE = 64;

__device__ void fill(float tile[GROUP][TILE], const float* in, int inputs, int count, int p0, int i0)
{
    int i = i0 + threadIdx.x;
    for (int p = 0; p < GROUP; p++)
        tile[p][threadIdx.x] = p0 + p < count && i < inputs ? in[(p0 + p) * inputs + i] : 0;
}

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
    for (int i = 0; i < inputs && o < outputs; i++) {
        float weight = weights[i * outputs + o];
        for (int p = 0; p < GROUP; p++) sum[p] += in[min(p0 + p, count - 1) * inputs + i] * weight;
    }

    for (int p = 0; p < GROUP; p++)
        if (o < outputs && p0 + p < count) out[(p0 + p) * outputs + o] = fmaxf(sum[p] + bias[o], 0);
}
