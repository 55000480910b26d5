// The loop of the C++ versions as a CUDA kernel, with nothing added: one thread for each body.
// Against it, a directive's rate shows what the compiler costs, apart from the method.

struct __align__(16) real4 { double x, y, z, w; };

extern "C" __global__ void gravity_jerk(const real4* bodies, const real4* velocities, real4* field,
                                        real4* jerks, int n, double softening_squared)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const real4 self = bodies[i], velocity = velocities[i];
    real4 sum = {}, jerk = {};
    for (int j = 0; j < n; ++j) {
        if (j == i) continue;
        const real4 other = bodies[j], v = velocities[j];
        const double dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        const double inverse = 1 / sqrt(softening_squared + dx * dx + dy * dy + dz * dz);
        const double inverse_r2 = inverse * inverse;
        const double depth = other.w * inverse;
        const double strength = depth * inverse_r2;
        sum.x += dx * strength;
        sum.y += dy * strength;
        sum.z += dz * strength;
        sum.w -= depth;

        const double ux = v.x - velocity.x, uy = v.y - velocity.y, uz = v.z - velocity.z;
        const double closing = -3 * (dx * ux + dy * uy + dz * uz) * inverse_r2;
        jerk.x += (ux + dx * closing) * strength;
        jerk.y += (uy + dy * closing) * strength;
        jerk.z += (uz + dz * closing) * strength;
    }
    field[i] = sum;
    jerks[i] = jerk;
}
