// expect: technique
// The loop ignores blockIdx, so every block computes every output.
// stage: workers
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
    for (int o = threadIdx.x; o < outputs; o += blockDim.x)
        out[o] = neuron(weights, bias, in, inputs, outputs, o);
}
