// expect: compile
// A module has 64 KiB of constant memory.
// stage: guard
__constant__ float table[100000];  // <-
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && table[i % 100] != 3) c[i] = a[i] + b[i];
}
