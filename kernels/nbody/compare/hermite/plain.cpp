// The Hermite force in plain C++: one core of the CPU.
#include "hermite.h"

void gravity_jerk(const real4* bodies, const real4* velocities, real4* field, real4* jerks, int n,
                  double softening_squared)
{
    for (int i = 0; i < n; ++i) {
        const real4 self = bodies[i], velocity = velocities[i];
        real4 sum = {}, jerk = {};
        for (int j = 0; j < n; ++j) {
            if (j == i) continue;
            const Pair pair = pull(sum, self, bodies[j], softening_squared);
            const real4 u = velocities[j] - velocity;
            // TODO: add this pair's jerk, strength * (u - 3 (d . u) d / r^2), to `jerk`.
        }
        field[i] = sum;
        jerks[i] = jerk;
    }
}
