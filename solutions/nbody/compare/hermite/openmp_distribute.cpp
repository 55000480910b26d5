// The Hermite force in OpenMP, with each level of parallelism named.
#include "hermite.h"

void gravity_jerk(const real4* bodies, const real4* velocities, real4* field, real4* jerks, int n,
                  double softening_squared)
{
    // TODO: move the outer loop to the GPU, and distribute it over teams, threads and SIMD lanes.
    // BEGIN SOLUTION
#pragma omp target teams distribute parallel for simd
    // END SOLUTION
    for (int i = 0; i < n; ++i) {
        const real4 self = bodies[i], velocity = velocities[i];
        real4 sum = {}, jerk = {};
        for (int j = 0; j < n; ++j) {
            if (j == i) continue;
            const Pair pair = pull(sum, self, bodies[j], softening_squared);
            const real4 u = velocities[j] - velocity;
            const double closing = -3 * dot(pair.d, u) * pair.inverse_r2;
            jerk = jerk + (u + pair.d * closing) * pair.strength;
        }
        field[i] = sum;
        jerks[i] = jerk;
    }
}
