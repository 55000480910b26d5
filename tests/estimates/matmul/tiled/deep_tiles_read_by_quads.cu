// The tiles are 128 deep and b's is transposed, so a thread reads both as float4s and keeps four sums.

constexpr int TILE = 32, DEPTH = 128;

extern "C" __global__ void __launch_bounds__(TILE * TILE)
matmul(const float* a, const float* b, float* c, int m, int n, int k)
{
    __shared__ __align__(16) float a_tile[TILE][DEPTH];
    __shared__ __align__(16) float b_tile[TILE][DEPTH + 4];

    int y = threadIdx.y, x = threadIdx.x;
    int row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;

    float4 sum = {};
    for (int k0 = 0; k0 < k; k0 += DEPTH) {
        for (int p = 0; p < DEPTH; p += TILE) {
            a_tile[y][p + x] = row < m && k0 + p + x < k ? a[row * k + k0 + p + x] : 0;
            b_tile[x][p + y] = k0 + p + y < k && col < n ? b[(k0 + p + y) * n + col] : 0;
        }
        __syncthreads();  // The tiles are full before anyone reads them.

        int depth = min(DEPTH, k - k0);
        for (int p = 0; p < depth; p += 4) {
            float4 from_a = *(const float4*)&a_tile[y][p], from_b = *(const float4*)&b_tile[x][p];
            sum.x += from_a.x * from_b.x;
            sum.y += from_a.y * from_b.y;
            sum.z += from_a.z * from_b.z;
            sum.w += from_a.w * from_b.w;
        }
        __syncthreads();  // Everyone has read the tiles before anyone refills them.
    }

    if (row < m && col < n) c[row * n + col] = (sum.x + sum.y) + (sum.z + sum.w);
}
