// c = a b, with one thread for each element of c.
//
// The matrices are row-major: a is m x k, b is k x n and c is m x n. c arrives unset.
// Launch: blocks of 16 x 16 threads, in a grid of ceil(n/16) x ceil(m/16).

extern "C" __global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    if (row < m && col < n) {
        c[row * n + col] = 0;
        for (int p = 0; p < k; p++) c[row * n + col] += a[row * k + p] * b[p * n + col];
    }
}
