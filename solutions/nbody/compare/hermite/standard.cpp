// The Hermite force in standard C++.
#include <algorithm>
#include <execution>

#include "hermite.h"

void gravity_jerk(const real4* bodies, const real4* velocities, real4* field, real4* jerks, int n,
                  double softening_squared)
{
    // The algorithm walks one array. The place in it gives i, and so the place in the other three.
    const auto fill = [=](real4& out) {
        const int i = &out - field;
        const real4 self = bodies[i], velocity = velocities[i];
        real4 sum = {}, jerk = {};
        for (int j = 0; j < n; ++j) {
            if (j == i) continue;
            const Pair pair = pull(sum, self, bodies[j], softening_squared);
            const real4 u = velocities[j] - velocity;
            const double closing = -3 * dot(pair.d, u) * pair.inverse_r2;
            jerk = jerk + (u + pair.d * closing) * pair.strength;
        }
        out = sum;
        jerks[i] = jerk;
    };
    // TODO: call fill on every element of field, allowing any order, on threads and vector lanes.
    // BEGIN SOLUTION
    std::for_each(std::execution::par_unseq, field, field + n, fill);
    // END SOLUTION
}
