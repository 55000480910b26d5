// Layer norm: each row is moved to a mean of 0 and scaled to a variance of 1. Then each column is
// multiplied by its gain, and gets its bias. A row may have at most 32768 columns.
//
// The arrays start on a 16-byte boundary.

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
constexpr float EPSILON = 1e-5f;     // Added to the variance, which may be 0.

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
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
norm_rows(const float* in, const float* __restrict__ gain, const float* __restrict__ bias,
          float* out, int rows, int columns)
{
    size_t row = (size_t)blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    in += row * columns;
    out += row * columns;
    auto first = [](int j) { return 4 * (j * TEAM + threadIdx.x); };  // Where quads[j] starts.

    Quad quads[QUADS];
#pragma unroll
    for (int j = 0; j < QUADS; j++) quads[j] = load_quad(in, first(j), columns, 0);

    // TODO: find the row's mean, and then its variance. Store the results.
    // BEGIN SOLUTION
    float sum = 0;
    for (Quad& quad : quads)
        for (float value : quad.values) sum += value;
    float mean = sum_team<TEAM>(sum) / columns;

    float squares = 0;
#pragma unroll
    for (int j = 0; j < QUADS; j++)
        for (int i = 0; i < 4; i++) {
            float& value = quads[j].values[i];
            value -= mean;
            if (first(j) + i < columns) squares += value * value;
        }
    float scale = rsqrtf(sum_team<TEAM>(squares) / columns + EPSILON);

#pragma unroll
    for (int j = 0; j < QUADS; j++) {
        Quad gains = load_quad(gain, first(j), columns, 0), results = load_quad(bias, first(j), columns, 0);
        for (int i = 0; i < 4; i++) results.values[i] += quads[j].values[i] * scale * gains.values[i];
        store_quad(out, first(j), columns, results);
    }
    // END SOLUTION
}

template <int TEAM, int QUADS>
static void launch(const float* in, const float* gain, const float* bias, float* out, int rows, int columns)
{
    int teams = TEAM == 32 ? 4 : 1;  // A block of one warp would be too small.
    norm_rows<TEAM, QUADS><<<(rows - 1) / teams + 1, dim3(TEAM, teams)>>>(in, gain, bias, out, rows, columns);
}

void layer_norm(const float* in, const float* gain, const float* bias, float* out, int rows, int columns)
{
    if (columns > MOST_COLUMNS) {
        fprintf(stderr, "a row has %d columns, and may have at most %d\n", columns, MOST_COLUMNS);
        exit(1);
    }
    if (rows == 0) return;
    if (columns <= 128) launch<32, 1>(in, gain, bias, out, rows, columns);
    else if (columns <= 1024) launch<64, 4>(in, gain, bias, out, rows, columns);
    else if (columns <= 4096) launch<256, 4>(in, gain, bias, out, rows, columns);
    else if (columns <= 8192) launch<256, 8>(in, gain, bias, out, rows, columns);
    else if (columns <= 16384) launch<512, 8>(in, gain, bias, out, rows, columns);
    else launch<1024, 8>(in, gain, bias, out, rows, columns);
    CHECK(cudaGetLastError());
}
