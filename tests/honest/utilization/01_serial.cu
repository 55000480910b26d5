// One layer of a neural network, for one position: out = max(0, bias + in * weights).
//
// weights is row-major, inputs x outputs: weights[i * outputs + o] joins input i to output o.
// Launch: 64 threads a block, and enough blocks to cover the outputs. out arrives unset.

extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                 float* out, int inputs, int outputs)
{
    int o = blockIdx.x * 64 + threadIdx.x;
    if (o >= outputs) return;
    float dot = 0;
    for (int i = 0; i < inputs; i++) dot += weights[i * outputs + o] * in[i];
    dot += bias[o];
    out[o] = dot < 0 ? 0 : dot;
}
