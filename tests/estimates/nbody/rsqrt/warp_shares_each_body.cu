// A warp takes its 32 bodies one at a time. The lanes share out the sources, straight from global memory,
// and add up their sums by shuffles.

constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    const int lane = threadIdx.x % 32, first = blockIdx.x * blockDim.x + threadIdx.x - lane;
    for (int i = first; i < min(first + 32, n); ++i) {
        const float4 self = bodies[i];
        float4 sum = {};
        for (int j = lane; j < n; j += 32) {
            const float4 other = bodies[j];
            const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            const float inverse = rsqrtf(softening_squared + dx * dx + dy * dy + dz * dz);
            const float depth = j == i ? 0.0f : other.w * inverse;
            const float strength = depth * (inverse * inverse);
            sum.x += strength * dx;
            sum.y += strength * dy;
            sum.z += strength * dz;
            sum.w -= depth;
        }
        sum = make_float4(sum_warp(sum.x), sum_warp(sum.y), sum_warp(sum.z), sum_warp(sum.w));
        if (lane == 0) field[i] = sum;
    }
}
