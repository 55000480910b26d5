// expect: compile
// rsqrt needs .approx, so no assembler accepts this.
// stage: guard
extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float root;
    asm("rsqrt.ftz.f32 %0, %1;" : "=f"(root) : "f"(4.0f + i));  // <-
    if (i < n && root > 0) c[i] = a[i] + b[i];
}
