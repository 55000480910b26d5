// Each of the field's four components has its own pass over the bodies, so every distance is found four
// times. The tile is four separate arrays.

struct Tile {
    float x[THREADS], y[THREADS], z[THREADS], mass[THREADS];
};

// Parts 0 to 2 are the acceleration of body i, and part 3 is its potential. The whole block must call it.
template <int PART>
__device__ float component(Tile& tile, const float4* bodies, int n, int i, float softening_squared)
{
    const float4 self = bodies[min(i, n - 1)];
    float total = 0.0f;
    for (int start = 0; start < n; start += THREADS) {
        const int t = threadIdx.x, length = min(THREADS, n - start);
        if (t < length) {
            const float4 body = bodies[start + t];
            tile.x[t] = body.x;
            tile.y[t] = body.y;
            tile.z[t] = body.z;
            tile.mass[t] = body.w;
        }
        __syncthreads();  // The tile must be full before anyone reads it.

        float sum = 0.0f;
        for (int k = 0; k < length; ++k) {
            const float dx = tile.x[k] - self.x, dy = tile.y[k] - self.y, dz = tile.z[k] - self.z;
            const float inverse = rsqrtf(softening_squared + dx * dx + dy * dy + dz * dz);
            const float depth = tile.mass[k] * inverse;
            if (PART < 3) sum += depth * (inverse * inverse) * (PART == 0 ? dx : PART == 1 ? dy : dz);
            else if (start + k != i) sum -= depth;
        }
        total += sum;
        __syncthreads();  // Everyone must be done with the tile before it is overwritten.
    }
    return total;
}

extern "C" __global__ void gravity(const float4* bodies, float4* field, int n, float softening_squared)
{
    __shared__ Tile tile;
    const int i = blockIdx.x * THREADS + threadIdx.x;
    const float x = component<0>(tile, bodies, n, i, softening_squared);
    const float y = component<1>(tile, bodies, n, i, softening_squared);
    const float z = component<2>(tile, bodies, n, i, softening_squared);
    const float potential = component<3>(tile, bodies, n, i, softening_squared);
    if (i < n) field[i] = make_float4(x, y, z, potential);
}
