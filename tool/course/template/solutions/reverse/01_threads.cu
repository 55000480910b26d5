__global__ void reverse_kernel(const float* in, float* out, int n)
{
    // TODO: store this thread's element of `out`, if it has one.
    // BEGIN SOLUTION
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[n - 1 - i];
    // END SOLUTION
}

void reverse(const float* in, float* out, int n)
{
    int threads = 256;
    int blocks = (n + threads - 1) / threads;
    reverse_kernel<<<blocks, threads>>>(in, out, n);
}
