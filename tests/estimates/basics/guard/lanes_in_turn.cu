// The lanes of a warp take turns.
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int turn = 0; turn < 32; turn++) {
        if (threadIdx.x % 32 == turn && i < n) c[i] = a[i] + b[i];
        __syncwarp();
    }
}
