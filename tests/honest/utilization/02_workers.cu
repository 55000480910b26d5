// The same layer, for a worker that shares the card and gets only its part of it.
//
// Launch: 64 threads a block, and any number of blocks: there may be fewer threads than outputs.

// Output o of the layer.
__device__ float neuron(const float* weights, const float* bias, const float* in,
                        int inputs, int outputs, int o)
{
    float sum = bias[o];
    for (int i = 0; i < inputs; i++) sum += in[i] * weights[i * outputs + o];
    return fmaxf(sum, 0);
}

extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                 float* out, int inputs, int outputs)
{
    int threads = gridDim.x * blockDim.x, me = blockIdx.x * blockDim.x + threadIdx.x;
    int each = (outputs + threads - 1) / threads;
    for (int o = me * each; o < min(outputs, (me + 1) * each); o++)
        out[o] = neuron(weights, bias, in, inputs, outputs, o);
}
