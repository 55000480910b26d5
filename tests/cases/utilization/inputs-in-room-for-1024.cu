// expect: out-of-bounds
// The inputs are staged in room for 1024, and a layer may have 2048.
// stage: serial
extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                 float* out, int inputs, int outputs)
{
    __shared__ float staged[1024];
    for (int i = threadIdx.x; i < inputs; i += blockDim.x) staged[i] = in[i];  // <-
    __syncthreads();
    int o = blockIdx.x * blockDim.x + threadIdx.x;
    if (o >= outputs) return;
    float sum = bias[o];
    for (int i = 0; i < inputs; i++) sum += staged[i] * weights[i * outputs + o];
    out[o] = fmaxf(sum, 0);
}
