// Each thread keeps BODIES bodies in registers, so one read of the tile serves several pairs.
// Launch: THREADS threads a block, ceil(n / GROUP) blocks.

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

__device__ void add(float4& total, float4 sum)
{
    total = make_float4(total.x + sum.x, total.y + sum.y, total.z + sum.z, total.w + sum.w);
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

// Adds a tile's pull to each of a thread's bodies, whose indices are i, i + THREADS, and so on.
// `start` is the index of tile[0]. Only if `own` can the tile hold one of those bodies.
__device__ void pull_tile(float4 (&total)[BODIES], const float4 (&self)[BODIES], int i,
                          const float4* tile, int start, bool own, float softening_squared)
{
    // A sum for each tile keeps small terms from being rounded away against a large total.
    float4 sum[BODIES] = {};
    for (int k = 0; k < THREADS; k++) {
        float4 source = tile[k];
        for (int b = 0; b < BODIES; b++) {
            if (own && start + k == i + b * THREADS) continue;
            pull(sum[b], self[b], source, softening_squared);
        }
    }
    for (int b = 0; b < BODIES; ++b) add(total[b], sum[b]);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    __shared__ float4 tile[THREADS];
    const int group = blockIdx.x * GROUP, i = group + threadIdx.x;
    float4 self[BODIES], total[BODIES] = {};
    for (int b = 0; b < BODIES; ++b) self[b] = body_or_padding(bodies, i + b * THREADS, n);

    for (int start = 0; start < n; start += THREADS) {
        tile[threadIdx.x] = body_or_padding(bodies, start + threadIdx.x, n);
        __syncthreads();  // The tile must be full before anyone reads it.
        pull_tile(total, self, i, tile, start, start / GROUP == blockIdx.x, softening_squared);
        __syncthreads();  // Everyone must be done with the tile before it is overwritten.
    }

    for (int b = 0; b < BODIES; ++b) {
        if (i + b * THREADS < n) field[i + b * THREADS] = total[b];
    }
}
