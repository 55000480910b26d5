// expect: timeout
// The loop counts in 16 bits, and never reaches a larger n.
// stage: rsqrt
__device__ float inverse_root(float x)
{
    float y = 0.0f;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

__device__ void pull(float4& sum, float4 self, float4 other, float softening_squared)
{
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float inverse = inverse_root(softening_squared + dx * dx + dy * dy + dz * dz);
    const float depth = other.w * inverse;
    const float strength = depth * (inverse * inverse);
    sum.x += strength * dx;
    sum.y += strength * dy;
    sum.z += strength * dz;
    sum.w -= depth;
}

extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float4 self = bodies[i];
    float4 sum = {};
    for (unsigned short j = 0; j < n; ++j) {  // <-
        if (j != i) pull(sum, self, bodies[j], softening_squared);
    }
    field[i] = sum;
}
