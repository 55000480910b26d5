// Indices that leave their row and stay in their array, which only the -G build shows. <<<1,32>>>.
__global__ void shared_row(int* out) {
    __shared__ int tile[8][16];
    tile[3][threadIdx.x % 16] = 0;
    __syncthreads();
    const int y = 3;
    if (threadIdx.x == 17) tile[y + blockIdx.x][threadIdx.x] = 1;  // <- shared_row
}
__global__ void middle_index(int* out) {
    __shared__ int cube[4][3][5];
    cube[blockIdx.x][threadIdx.x / 5][threadIdx.x % 5] = 1;  // <- middle_index
}
__global__ void local_row(int* out) {
    int sums[4][4] = {};
    for (int i = 1; i < 3; i++)
        for (int j = 0; j < 4; j++) sums[i][j - 1] += 1;  // <- local_row
    *out = sums[0][0];
}
__global__ void atomic_row(int* out) {
    __shared__ int copies[4][31];
    atomicExch(&copies[blockIdx.x][threadIdx.x], 1);  // <- atomic_row
}
__device__ __forceinline__ void clear(int (&tile)[8][16], int y, int x) {
    tile[y][x] = 0;  // <- row_in_helper
}
__global__ void row_in_helper(int* out) {
    __shared__ int tile[8][16];
    clear(tile, blockIdx.x, threadIdx.x);  // <- row_in_helper
}
// A pointer may roam over the whole array.
__global__ void flat_views(int* out) {
    __shared__ int tile[8][16];
    (&tile[0][0])[threadIdx.x] = 1;
    int* lower = &tile[2 + blockIdx.x][0];
    lower[threadIdx.x] = 2;
    __syncthreads();
    out[threadIdx.x] = ((int*)tile)[threadIdx.x + 31] + tile[threadIdx.x / 16 + 2][threadIdx.x % 16];
}
