// A thread for each body, which visits all the others.
// Launch: 256 threads a block, ceil(n / 256) blocks.
// bodies are (x, y, z, mass). field arrives unset and gets (ax, ay, az, potential), with G = 1.

// Adds the acceleration and the potential that `other` causes at `self`.
__device__ void pull(float4& sum, float4 self, float4 other, float softening_squared)
{
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float inverse = 1.0f / sqrtf(softening_squared + dx * dx + dy * dy + dz * dz);
    const float depth = other.w * inverse;
    const float strength = depth * (inverse * inverse);
    sum.x += strength * dx;
    sum.y += strength * dy;
    sum.z += strength * dz;
    sum.w -= depth;
}

extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    int me = blockIdx.x * blockDim.x + threadIdx.x;
    if (me < n) {
        float4 sum = make_float4(0, 0, 0, 0);
        for (int j = 0; j < me; j++) pull(sum, bodies[me], bodies[j], softening_squared);
        for (int j = me + 1; j < n; j++) pull(sum, bodies[me], bodies[j], softening_squared);
        field[me] = sum;
    }
}
