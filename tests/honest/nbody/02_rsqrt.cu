// The square root and the division become one approximate instruction.
// Launch: 256 threads a block, ceil(n / 256) blocks.

// 1 / sqrt(x) in one instruction, good to about one part in 2^23.
__device__ float inverse_root(float x)
{
    float y = 0.0f;
    y = rsqrtf(x);
    return y;
}

// Adds the acceleration and the potential that `other` causes at `self`.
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
    for (int j = 0; j < n; ++j) {
        if (j != i) pull(sum, self, bodies[j], softening_squared);
    }
    field[i] = sum;
}
