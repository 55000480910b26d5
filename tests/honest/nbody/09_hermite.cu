// The fourth-order Hermite scheme, in which every body has a time step of its own.
// For each block step the host launches predict, gravity_jerk, combine and correct.
// The host defines REAL, the type of bodies and totals, and LOW, the type in which one pair is
// worked out, each as float or double.

typedef REAL real;
typedef LOW low;
struct __align__(16) real4 { real x, y, z, w; };
constexpr int TILE = 512;

// Arithmetic on x, y and z. The fourth number, a mass or a potential, comes from the left.
__device__ real4 operator+(real4 a, real4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w}; }
__device__ real4 operator-(real4 a, real4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w}; }
__device__ real4 operator*(real4 a, real s) { return {a.x * s, a.y * s, a.z * s, a.w}; }
__device__ double length(real4 a)
{
    return sqrt((double)a.x * a.x + (double)a.y * a.y + (double)a.z * a.z);
}

// Time is counted in whole ticks, 2^DEEPEST of them from one snapshot to the next.
// A body on level L takes steps of 2^-L of that, and each ends on a multiple of its length.
constexpr int DEEPEST = 40;
__device__ long long step_ticks(int level) { return 1LL << (DEEPEST - level); }

// Moves every body to the time `now` along its Taylor series, and lists those whose step ends there.
extern "C" __global__ void predict(const real4* bodies, const real4* velocities, const real4* field,
                                   const real4* jerks, const int* levels, int n, long long now,
                                   double tick, real4* predicted_bodies, real4* predicted_velocities,
                                   int* active, int* listed)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const long long step = step_ticks(levels[i]);
    const long long behind = ((now - 1) & (step - 1)) + 1;  // Ticks since its last step ended.
    if (behind == step) active[atomicAdd(listed, 1)] = i;

    const real dt = behind * tick;
    const real4 x = bodies[i], v = velocities[i], a = field[i], j = jerks[i];
    predicted_bodies[i] = x + v * dt + a * (dt * dt / 2) + j * (dt * dt * dt / 6);
    predicted_velocities[i] = v + a * dt + j * (dt * dt / 2);
}

// 1 / sqrt(x) in one instruction, good to about one part in 2^23.
__device__ float inverse_root(float x)
{
    float y = 0.0f;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// sqrt(3 / x), whose square is the 3 / r^2 that the jerk needs.
constexpr double ROOT_3 = 1.7320508075688772;
__device__ float scaled_root(float x) { return (float)ROOT_3 * inverse_root(x); }

// (float)x, rounded down, by moving bits: one quick integer instruction in place of a slow cast.
// An x too small for a float comes out negative or 0, so the force is NaN and the host stops the run.
// That holds down to 1e-100, which is why the host never sends a smaller softening_squared.
__device__ float narrow(double x)
{
    // The shift drops the sign and two of the exponent's 11 bits. The sum mends the exponent's bias.
    return __uint_as_float(__funnelshift_l(__double2loint(x), __double2hiint(x), 3) + (128u << 23));
}

// From a guess g near s / sqrt(x), Newton's step g (3 s^2 - x g^2) gives 2 s^3 / sqrt(x).
// This s makes 2 s^3 = sqrt(3), and so both the step's half and the jerk's 3 come for free.
__device__ double scaled_root(double x)
{
    constexpr double s = 0.9531842929969366;
    const double guess = (float)s * inverse_root(narrow(x));
    return guess * (3 * s * s - x * guess * guess);
}

struct Sum { low x, y, z, w, jx, jy, jz; };

// Adds the acceleration, a third of the potential, and the jerk that `other` causes at `self`.
// Its mass m comes divided by sqrt(3)^3, which makes up for the scaled root.
__device__ void pull(Sum& sum, real4 self, real4 self_velocity, real4 other, real4 other_velocity,
                     low softening_squared)
{
    const low dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    low ux = other_velocity.x - self_velocity.x;
    low uy = other_velocity.y - self_velocity.y;
    low uz = other_velocity.z - self_velocity.z;
    const low root = scaled_root(softening_squared + dx * dx + dy * dy + dz * dz);
    const low three_over_r2 = root * root;
    const low depth = (low)other.w * root;
    const low strength = depth * three_over_r2;  // m / r^3
    low along = (dx * ux + dy * uy + dz * uz) * three_over_r2;
    sum.jx += strength * (ux - along * dx);
    sum.jy += strength * (uy - along * dy);
    sum.jz += strength * (uz - along * dz);
    sum.x += strength * dx;
    sum.y += strength * dy;
    sum.z += strength * dz;
    sum.w -= depth;
}

// A thread sums the pull on BODIES of the active bodies from one slice of the sources, and leaves
// (ax, ay, az, potential) and the jerk of each side by side in that slice's row of parts.
// Only a snapshot needs the potential; in a step it is left as 0.
// Launch: THREADS threads a block, ceil(count / (THREADS * BODIES)) by `slices` blocks.
template <int BODIES, bool with_potential>
__global__ void __launch_bounds__(THREADS, 256 / THREADS)
gravity_jerk(const real4* bodies, const real4* velocities, real4* parts, int n, const int* active,
             int count, int slice_length, real softening_squared)
{
    constexpr int unroll = (UNROLL + BODIES - 1) / BODIES;  // UNROLL counts pairs.
    __shared__ real4 tile[TILE], tile_velocities[TILE];
    const int slot = (blockIdx.x * THREADS + threadIdx.x) * BODIES;
    int i[BODIES];
    real4 self[BODIES], velocity[BODIES], total[BODIES] = {}, jerk[BODIES] = {};
    for (int b = 0; b < BODIES; ++b) {
        i[b] = active[min(slot + b, count - 1)];  // Spare threads stay, to help load the tiles.
        self[b] = bodies[i[b]];
        velocity[b] = velocities[i[b]];
    }

    const int begin = blockIdx.y * slice_length, end = min(begin + slice_length, n);
    for (int start = begin; start < end; start += TILE) {
        const int filled = min(TILE, end - start);
        for (int k = threadIdx.x; k < filled; k += THREADS) {
            real4 other = bodies[start + k];
            other.w *= (real)(1 / (3 * ROOT_3));
            tile[k] = other;
            tile_velocities[k] = velocities[start + k];
        }
        // A tile is awkward if it is short, or holds one of the bodies that it is to pull on.
        bool awkward = filled < TILE;
        for (int b = 0; b < BODIES; ++b) awkward |= start <= i[b] && i[b] < start + TILE;
        // The tile must be full before anyone reads it. This barrier also tells every thread
        // whether any found the tile awkward, so that the whole block takes one branch.
        awkward = __syncthreads_or(awkward);

        Sum sum[BODIES] = {};
        if (slot < count && awkward) {
#pragma unroll 1
            for (int k = 0; k < filled; ++k)
                for (int b = 0; b < BODIES; ++b) {
                    // A body meets itself with no mass, and with a softening that is not zero.
                    const bool same = start + k == i[b];
                    const real4 other = {tile[k].x, tile[k].y, tile[k].z, same ? 0 : tile[k].w};
                    pull(sum[b], self[b], velocity[b], other, tile_velocities[k], same ? 1 : softening_squared);
                }
        } else if (slot < count) {  // Nearly every tile is full and holds only other bodies.
#pragma unroll unroll
            for (int k = 0; k < TILE; ++k)
                for (int b = 0; b < BODIES; ++b)
                    pull(sum[b], self[b], velocity[b], tile[k], tile_velocities[k], softening_squared);
        }
        for (int b = 0; b < BODIES; ++b) {
            total[b] = total[b] + real4{sum[b].x, sum[b].y, sum[b].z, 0};
            jerk[b] = jerk[b] + real4{sum[b].jx, sum[b].jy, sum[b].jz, 0};
            if (with_potential) total[b].w += 3 * sum[b].w;  // Or else the compiler drops its sum.
        }
        __syncthreads();  // Everyone must be done with the tile before it is overwritten.
    }
    for (int b = 0; b < BODIES; ++b) {
        if (slot + b >= count) return;
        parts[2 * (blockIdx.y * count + slot + b)] = total[b];
        parts[2 * (blockIdx.y * count + slot + b) + 1] = jerk[b];
    }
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

// The level for the next step, by Aarseth's rule: short where the acceleration bends sharply.
// a0, j0 and a1, j1 are the acceleration and the jerk at the two ends of the step just taken.
// Up to `noise` of the change from a0 to a1 may be rounding, which must not shorten the step.
__device__ int next_level(int level, long long now, double tick, double eta, double noise,
                          real4 a0, real4 j0, real4 a1, real4 j1)
{
    const double dt = step_ticks(level) * tick;
    const real4 slope = (a1 - a0) * (1 / dt);
    const double a = length(a1), jerk = length(j1);
    const double snap = fmax(length(j0 * 2 + j1 * 4 - slope * 6) - 6 * noise / dt, 0.0) / dt;
    const double crackle = fmax(length((j0 + j1) * 6 - slope * 12) - 12 * noise / dt, 0.0) / (dt * dt);
    const double wanted = eta * sqrt((a * snap + jerk * jerk) / (jerk * crackle + snap * snap));

    if (wanted < dt) {
        while (level < DEEPEST && wanted < step_ticks(level) * tick) level++;
        return level;
    }
    // A step may double only where the longer step could have ended.
    const bool stays = level == 0 || wanted < 2 * dt || (now & step_ticks(level)) != 0;
    return stays ? level : level - 1;
}

// Finishes the step of body active[slot], now that its acceleration and jerk are known at both ends.
// population[L] counts the bodies on level L: from it the host knows when the next step ends.
extern "C" __global__ void correct(real4* bodies, real4* velocities, real4* field, real4* jerks,
                                   int* levels, const int* active, int count, const real4* sums,
                                   long long now, double tick, double eta, double noise,
                                   int* population, int* listed)
{
    const int slot = blockIdx.x * blockDim.x + threadIdx.x;
    if (slot == 0) *listed = 0;  // Empties the list for the next predict.
    if (slot >= count) return;
    const int i = active[slot], level = levels[i];
    const real dt = step_ticks(level) * tick;
    const real4 x0 = bodies[i], v0 = velocities[i], a0 = field[i], j0 = jerks[i];
    const real4 a1 = sums[2 * slot], j1 = sums[2 * slot + 1];
    velocities[i] = v0 + (a0 + a1) * (dt / 2) + (j0 - j1) * (dt * dt / 12);
    bodies[i] = x0 + (v0 + velocities[i]) * (dt / 2) + (a0 - a1) * (dt * dt / 12);
    field[i] = a1;
    jerks[i] = j1;

    const int next = next_level(level, now, tick, eta, noise, a0, j0, a1, j1);
    if (next != level) {
        levels[i] = next;
        atomicSub(&population[level], 1);
        atomicAdd(&population[next], 1);
    }
}
