// The distance's power comes from powf, and each thread starts at the body after its own.
extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 self = bodies[i], sum = {};
    for (int step = 1, j = i; step < n; step++) {
        if (++j == n) j = 0;
        float4 other = bodies[j];
        float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        float squared = softening_squared + dx * dx + dy * dy + dz * dz;
        float strength = other.w * powf(squared, -1.5f);
        sum.x += strength * dx, sum.y += strength * dy, sum.z += strength * dz, sum.w -= strength * squared;
    }
    field[i] = sum;
}
