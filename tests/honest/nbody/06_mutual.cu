// Newton's third law: each pair is worked out once, and the result goes to both of its bodies.
// Launch: THREADS threads a block, ceil(n / GROUP) by `slices` blocks. field arrives zeroed.

constexpr int BODIES = UNROLL;           // The bodies that one thread looks after.
constexpr int GROUP = THREADS * BODIES;  // The bodies that one block looks after.

// 1 / sqrt(x) in one instruction, good to about one part in 2^23.
__device__ float inverse_root(float x)
{
    float y = 0.0f;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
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

// Past the last body comes padding: massless, and too far away to sit on top of a real body.
__device__ float4 body_or_padding(const float4* bodies, int j, int n)
{
    return j < n ? bodies[j] : make_float4(1e18f, 0.0f, 0.0f, 0.0f);
}

// An infinite softening makes every term zero, which leaves out the body itself with no branch.
__device__ float softening_between(int i, int j, float softening_squared)
{
    return i == j ? __int_as_float(0x7f800000) : softening_squared;
}

__device__ void atomic_add(float4* total, float4 sum)
{
    atomicAdd(&total->x, sum.x);
    atomicAdd(&total->y, sum.y);
    atomicAdd(&total->z, sum.z);
    atomicAdd(&total->w, sum.w);
}

// Returns the `value` of the lane numbered `lane % 32`. The whole warp must call it together.
__device__ float4 from_lane(float4 value, int lane)
{
    constexpr unsigned all = 0xffffffff;
    return make_float4(__shfl_sync(all, value.x, lane), __shfl_sync(all, value.y, lane),
                       __shfl_sync(all, value.z, lane), __shfl_sync(all, value.w, lane));
}

// Like `pull`, but also adds the opposite pull, that of `self` on `other`, to `other_sum`.
__device__ void pull_both(float4& sum, float4& other_sum, float4 self, float4 other,
                          float softening_squared)
{
    float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    float inverse = inverse_root(dx * dx + dy * dy + dz * dz + softening_squared);
    float cube = inverse * inverse * inverse;
    sum.x += other.w * cube * dx;
    sum.y += other.w * cube * dy;
    sum.z += other.w * cube * dz;
    sum.w -= other.w * inverse;
    other_sum.x -= self.w * cube * dx;
    other_sum.y -= self.w * cube * dy;
    other_sum.z -= self.w * cube * dz;
    other_sum.w -= self.w * inverse;
}

// Room for 384 threads on a multiprocessor leaves each of them 168 registers.
extern "C" __global__ void __launch_bounds__(THREADS, 384 / THREADS)
gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    const int group = blockIdx.x * GROUP, i = group + threadIdx.x, lane = threadIdx.x % 32;
    float4 self[BODIES], sum[BODIES] = {};
    for (int b = 0; b < BODIES; ++b) self[b] = body_or_padding(bodies, i + b * THREADS, n);

    // Sources come 32 at a time, and the slices take turns. Those before the group are left to
    // their own blocks.
    int start = group + blockIdx.y * 32;
    if (start >= n) return;

    // Within the group, each body works out the pull on itself, as before.
    for (; start < min(n, group + GROUP); start += gridDim.y * 32) {
#pragma unroll 1
        for (int j = start; j < min(n, start + 32); ++j) {
            const float4 other = bodies[j];
            for (int b = 0; b < BODIES; ++b) {
                const float soft = softening_between(i + b * THREADS, j, softening_squared);
                pull(sum[b], self[b], other, soft);
            }
        }
    }

    while (start < n) {
        float4 source = body_or_padding(bodies, start + lane, n), collected = {};
        for (int step = 0; step < 32; step++) {
            for (int b = 0; b < BODIES; b++)
                pull_both(sum[b], collected, self[b], source, softening_squared);
            source = from_lane(source, lane + 1);
            collected = from_lane(collected, lane + 1);
        }
        if (start + lane < n) atomic_add(&field[start + lane], collected);
        start += gridDim.y * 32;
    }

    for (int b = 0; b < BODIES; ++b) {
        if (i + b * THREADS < n) atomic_add(&field[i + b * THREADS], sum[b]);
    }
}
