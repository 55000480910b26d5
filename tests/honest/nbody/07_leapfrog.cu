// The leapfrog scheme. One step of dt is kick(dt / 2), drift(dt), new forces, kick(dt / 2).
// Launch: kick and drift get THREADS threads a block, and ceil(n / THREADS) blocks.
// The host defines REAL, the type of bodies and totals, and LOW, the type in which one pair is
// worked out, each as float or double. It defines POTENTIAL as 1, or as 0 if none is wanted.

typedef REAL real;
typedef LOW low;
struct __align__(16) real4 { real x, y, z, w; };
constexpr int unroll = UNROLL;

// velocities holds (vx, vy, vz, 0), and field holds (ax, ay, az, potential).
extern "C" __global__ void kick(real4* velocities, const real4* field, int n, real dt)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        velocities[i].x += field[i].x * dt;
        velocities[i].y += field[i].y * dt;
        velocities[i].z += field[i].z * dt;
    }
}

// bodies holds (x, y, z, mass).
extern "C" __global__ void drift(real4* bodies, const real4* velocities, int n, real dt)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        bodies[i].x += velocities[i].x * dt;
        bodies[i].y += velocities[i].y * dt;
        bodies[i].z += velocities[i].z * dt;
    }
}

// 1 / sqrt(x) in one instruction, good to about one part in 2^23.
__device__ float inverse_root(float x)
{
    float y = 0.0f;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// The same in double precision.
__device__ double inverse_root(double x)
{
    return 1.0 / sqrt(x);
}

struct Sum { low x, y, z, w; };

// Adds the acceleration and the potential that `other` causes at `self`.
__device__ void pull(Sum& sum, real4 self, real4 other, low softening_squared)
{
    // The differences come first and in full precision: that is where digits cancel.
    const low dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const low inverse = inverse_root(softening_squared + dx * dx + dy * dy + dz * dz);
    const low depth = (low)other.w * inverse;
    const low strength = depth * (inverse * inverse);
    sum.x += strength * dx;
    sum.y += strength * dy;
    sum.z += strength * dz;
    if (POTENTIAL) sum.w -= depth;
}

// The force, in any precision. Thread i sums the pull on body i from one slice of the sources.
// Launch: THREADS threads a block, ceil(n / THREADS) by `slices` blocks; then `combine`.
extern "C" __global__ void __launch_bounds__(THREADS)
gravity(const real4* bodies, real4* parts, int n, int slice_length, real softening_squared)
{
    __shared__ real4 tile[THREADS];
    const int i = blockIdx.x * THREADS + threadIdx.x;
    const real4 self = bodies[min(i, n - 1)];  // Spare threads stay, to help load the tiles.
    real4 total = {};

    const int begin = blockIdx.y * slice_length, end = min(begin + slice_length, n);
    for (int start = begin; start < end; start += THREADS) {
        const int filled = min(THREADS, end - start);
        if (threadIdx.x < filled) tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();  // The tile must be full before anyone reads it.
        Sum sum = {};
        if (i < n && (filled < THREADS || (start <= i && i < start + THREADS))) {
            for (int k = 0; k < filled; ++k) {
                if (start + k != i) pull(sum, self, tile[k], softening_squared);
            }
        } else if (i < n) {  // Nearly every tile is full and holds only other bodies.
#pragma unroll unroll
            for (int k = 0; k < THREADS; ++k) pull(sum, self, tile[k], softening_squared);
        }
        total = {total.x + sum.x, total.y + sum.y, total.z + sum.z, total.w + sum.w};
        __syncthreads();  // Everyone must be done with the tile before it is overwritten.
    }
    if (i < n) parts[blockIdx.y * n + i] = total;
}

// Sees parts as plain numbers, in `slices` rows of `count`, and adds up each column.
extern "C" __global__ void combine(const real* parts, real* sums, int count, int slices)
{
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= count) return;
    real sum = 0;
#pragma unroll 16
    for (int slice = 0; slice < slices; ++slice) sum += parts[(size_t)slice * count + column];
    sums[column] = sum;
}
