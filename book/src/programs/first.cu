#include <cstdio>
#include <vector>

__global__ void square(const float* in, float* out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] * in[i];
}

int main()
{
    const int n = 1000;
    std::vector<float> in(n), out(n);
    for (int i = 0; i < n; i++) in[i] = i;

    const size_t bytes = n * sizeof(float);
    float *d_in, *d_out;
    cudaMalloc(&d_in, bytes);
    cudaMalloc(&d_out, bytes);

    cudaMemcpy(d_in, in.data(), bytes, cudaMemcpyHostToDevice);

    const int threads = 256;
    const int blocks = (n + threads - 1) / threads;
    square<<<blocks, threads>>>(d_in, d_out, n);

    cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost);
    printf("%g squared is %g\n", in[n - 1], out[n - 1]);

    cudaFree(d_in);
    cudaFree(d_out);
}
