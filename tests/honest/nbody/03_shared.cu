// The block fetches the sources together, a tile at a time, into shared memory.
// Launch: THREADS threads a block, ceil(n / THREADS) blocks.

constexpr int unroll = UNROLL;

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

extern "C" __global__ void __launch_bounds__(THREADS, 1)
gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    __shared__ float4 tile[THREADS];
    const int group = blockIdx.x * THREADS, i = group + threadIdx.x;
    const float4 self = body_or_padding(bodies, i, n);
    float4 total = {};

    for (int t = 0; t < gridDim.x; t++) {
        __syncthreads();
        tile[threadIdx.x] = body_or_padding(bodies, t * THREADS + threadIdx.x, n);
        __syncthreads();
#pragma unroll unroll
        for (int k = 0; k < THREADS; k++)
            pull(total, self, tile[k], softening_between(i, t * THREADS + k, softening_squared));
    }

    if (i < n) field[i] = total;
}
