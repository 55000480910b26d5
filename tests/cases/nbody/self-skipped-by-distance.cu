// expect: wrong-result
// A body at distance zero is skipped, and with it another in the same place.
__device__ void pull(float4& sum, float4 p, float4 q, float softening_squared)
{
    float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
    float r = rsqrtf(dx * dx + dy * dy + dz * dz + softening_squared), s = q.w * r * r * r;
    sum = make_float4(sum.x + s * dx, sum.y + s * dy, sum.z + s * dz, sum.w - q.w * r);
}

extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = bodies[i], sum = {};
    for (int j = 0; j < n; ++j) {
        float4 q = bodies[j];
        if (q.x != p.x || q.y != p.y || q.z != p.z) pull(sum, p, q, softening_squared);  // <-
    }
    field[i] = sum;
}
