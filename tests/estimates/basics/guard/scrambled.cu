// Neighbouring threads take elements from all over the arrays.
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (thread >= n) return;
    int i = thread * 2654435761ull % n;  // The factor is a prime, so every i comes once.
    c[i] = a[i] + b[i];
}
