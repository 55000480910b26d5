// A warp loads 32 bodies, and passes them round by shuffles.
extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
    float4 self = bodies[min(i, n - 1)], sum = {};
    for (int start = 0; start < n; start += 32) {
        float4 held = bodies[min(start + lane, n - 1)];
        for (int from = 0; from < min(32, n - start); from++) {
            float dx = __shfl_sync(~0u, held.x, from) - self.x, dy = __shfl_sync(~0u, held.y, from) - self.y;
            float dz = __shfl_sync(~0u, held.z, from) - self.z, mass = __shfl_sync(~0u, held.w, from);
            float inverse = rsqrtf(softening_squared + dx * dx + dy * dy + dz * dz);
            float depth = start + from == i ? 0.0f : mass * inverse, strength = depth * inverse * inverse;
            sum.x += strength * dx, sum.y += strength * dy, sum.z += strength * dz, sum.w -= depth;
        }
    }
    if (i < n) field[i] = sum;
}
