// What every C++ version of the Hermite force shares. It is all in double precision.
#pragma once
#include <cmath>

// Standard C++ gives both processors one memory, so only the code can tell where it ran.
#ifdef _NVHPC_STDPAR_GPU
#include <nv/target>
inline bool pulled_on_host = false;
#endif

// ANCHOR: given
struct alignas(16) real4 {
    double x, y, z, w;
};

// bodies are (x, y, z, mass). field gets (ax, ay, az, potential), and jerks gets (jx, jy, jz).
// Both arrive unset. Where there is a GPU, all four arrays are on it already.
void gravity_jerk(const real4* bodies, const real4* velocities, real4* field, real4* jerks, int n,
                  double softening_squared);

// Arithmetic on x, y and z. The fourth number comes from the left.
#pragma acc routine seq
inline real4 operator+(real4 a, real4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w}; }
#pragma acc routine seq
inline real4 operator-(real4 a, real4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w}; }
#pragma acc routine seq
inline real4 operator*(real4 a, double s) { return {a.x * s, a.y * s, a.z * s, a.w}; }
#pragma acc routine seq
inline double dot(real4 a, real4 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

// What the jerk needs to know of two bodies.
struct Pair {
    real4 d;            // The offset from `self` to `other`.
    double inverse_r2;  // 1 / r^2, with the softening in r.
    double strength;    // m / r^3
};
// ANCHOR_END: given

// Adds the acceleration and the potential that `other` causes at `self`.
#pragma acc routine seq
inline Pair pull(real4& sum, real4 self, real4 other, double softening_squared)
{
#ifdef _NVHPC_STDPAR_GPU
    if target (nv::target::is_host) pulled_on_host = true;
#endif
    const real4 d = other - self;
    const double inverse = 1 / std::sqrt(softening_squared + d.x * d.x + d.y * d.y + d.z * d.z);
    const double inverse_r2 = inverse * inverse;
    const double depth = other.w * inverse;
    const double strength = depth * inverse_r2;
    sum = sum + d * strength;
    sum.w -= depth;
    return {d, inverse_r2, strength};
}
