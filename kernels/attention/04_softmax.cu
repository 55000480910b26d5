// The softmax of each row, which is read only once. A team of threads holds it in their registers.
//
// The arrays start on a 16-byte boundary.

#include <cfloat>
#include <cstdio>
#include <cstdlib>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int MOST_COLUMNS = 32768;  // The longest row that a block's registers hold.

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The largest of the warp's 32 values, in every lane.
__device__ float max_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// The sum of the team's values, in every thread. A team is one warp, or else a whole block.
template <int TEAM>
__device__ float sum_team(float value)
{
    value = sum_warp(value);
    if (TEAM == 32) return value;

    __shared__ float sums[32];
    int lane = threadIdx.x % 32;
    __syncthreads();  // A slow warp may still be reading what an earlier call stored.
    if (lane == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();  // Every warp needs the results of all.
    return sum_warp(lane < TEAM / 32 ? sums[lane] : 0);
}

// The largest of the team's values, in the same way.
template <int TEAM>
__device__ float max_team(float value)
{
    value = max_warp(value);
    if (TEAM == 32) return value;

    __shared__ float tops[32];
    int lane = threadIdx.x % 32;
    __syncthreads();  // A slow warp may still be reading what an earlier call stored.
    if (lane == 0) tops[threadIdx.x / 32] = value;
    __syncthreads();  // Every warp needs the results of all.
    return max_warp(lane < TEAM / 32 ? tops[lane] : -FLT_MAX);
}

// Four neighbouring values of a row, which one instruction can load or store.
struct __align__(16) Quad { float values[4]; };

// The quad from row[first] on, with `filler` for any value past the row's end. Only if `columns` is
// a multiple of 4 does every row start on a 16-byte boundary.
__device__ Quad load_quad(const float* row, int first, int columns, float filler)
{
    Quad quad = {filler, filler, filler, filler};
    if (columns % 4 == 0) {
        if (first < columns) quad = *(const Quad*)(row + first);
    } else {
        for (int i = 0; i < 4; i++)
            if (first + i < columns) quad.values[i] = row[first + i];
    }
    return quad;
}

// Stores it from row[first] on, but not past the row's end.
__device__ void store_quad(float* row, int first, int columns, Quad quad)
{
    if (columns % 4 == 0) {
        if (first < columns) *(Quad*)(row + first) = quad;
    } else {
        for (int i = 0; i < 4; i++)
            if (first + i < columns) row[first + i] = quad.values[i];
    }
}

// TEAM threads take a row, and each holds QUADS quads: up to 4 * TEAM * QUADS columns in all.
template <int TEAM, int QUADS>
__global__ void __launch_bounds__(TEAM == 32 ? 128 : TEAM)
softmax_rows(const float* in, float* out, int rows, int columns)
{
    size_t row = (size_t)blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    in += row * columns;
    out += row * columns;
    auto first = [](int j) { return 4 * (j * TEAM + threadIdx.x); };  // Where quads[j] starts.

    Quad quads[QUADS];
    // TODO: load this thread's quads once, and work out their softmax from the registers.
}

// A row that is too long for the registers is read twice, as in the stage before.
__global__ void softmax_long_rows(const float* in, float* out, int columns)
{
    in += (size_t)blockIdx.x * columns;
    out += (size_t)blockIdx.x * columns;

    float own_top = -FLT_MAX, sum = 0;
    for (int i = threadIdx.x; i < columns; i += 1024) {
        float value = in[i], new_top = fmaxf(own_top, value);
        sum = sum * __expf(own_top - new_top) + __expf(value - new_top);
        own_top = new_top;
    }
    float top = max_team<1024>(own_top);
    float share = 1 / sum_team<1024>(sum * __expf(own_top - top));
    for (int i = threadIdx.x; i < columns; i += 1024) out[i] = __expf(in[i] - top) * share;
}

template <int TEAM, int QUADS>
static void launch(const float* in, float* out, int rows, int columns)
{
    int teams = TEAM == 32 ? 4 : 1;  // A block of one warp would be too small.
    softmax_rows<TEAM, QUADS><<<(rows - 1) / teams + 1, dim3(TEAM, teams)>>>(in, out, rows, columns);
}

void softmax(const float* in, float* out, int rows, int columns)
{
    if (rows == 0) return;
    if (columns <= 128) launch<32, 1>(in, out, rows, columns);
    else if (columns <= 1024) launch<64, 4>(in, out, rows, columns);
    else if (columns <= 4096) launch<256, 4>(in, out, rows, columns);
    else if (columns <= 8192) launch<256, 8>(in, out, rows, columns);
    else if (columns <= 16384) launch<512, 8>(in, out, rows, columns);
    else if (columns <= MOST_COLUMNS) launch<1024, 8>(in, out, rows, columns);
    else softmax_long_rows<<<rows, 1024>>>(in, out, columns);
    CHECK(cudaGetLastError());
}
