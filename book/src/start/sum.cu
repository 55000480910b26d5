#include <cstdio>
#include <vector>

constexpr int THREADS = 128;

// Each block adds up its own part of `in`.
__global__ void sum(const float* in, float* sums)
{
    __shared__ float part[THREADS];
    int t = threadIdx.x;
    part[t] = in[blockIdx.x * THREADS + t];
    __syncthreads();

    // In each round, the lower half of what is left takes in the upper half.
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (t < half) {
            part[t] += part[t + half];
        }
        __syncthreads();  // This round is over before the next one reads its sums.
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

int main()
{
    const int blocks = 4, n = blocks * THREADS;
    std::vector<float> in(n, 1), sums(blocks);

    float *d_in, *d_sums;
    cudaMalloc(&d_in, n * sizeof(float));
    cudaMalloc(&d_sums, blocks * sizeof(float));
    cudaMemcpy(d_in, in.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    sum<<<blocks, THREADS>>>(d_in, d_sums);
    cudaMemcpy(sums.data(), d_sums, blocks * sizeof(float), cudaMemcpyDeviceToHost);
    printf("the first block's sum is %g\n", sums[0]);

    cudaFree(d_in);
    cudaFree(d_sums);
}
