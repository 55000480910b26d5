// The Hermite force in one source for both OpenACC and OpenMP.
#include "hermite.h"

// A macro cannot hold a #pragma line, but it can hold the _Pragma operator.
#define PRAGMA(text) _Pragma(#text)

// TODO: define OFFLOAD(clauses) as an OpenACC directive where _OPENACC is defined, and as an
// OpenMP one where _OPENMP is. Define PRESENT(arrays) as the clause that each of them needs.

#ifndef OFFLOAD
#define OFFLOAD(clauses)
#endif

void gravity_jerk(const real4* bodies, const real4* velocities, real4* field, real4* jerks, int n,
                  double softening_squared)
{
    OFFLOAD(PRESENT(bodies[0:n], velocities[0:n], field[0:n], jerks[0:n]))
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
