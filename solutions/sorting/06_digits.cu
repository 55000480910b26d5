// For each of the four passes of a radix sort, find where the keys with each digit will start.
//
// starts[pass * 256 + d] is the number of keys whose digit in that pass is smaller than d.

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

constexpr int PASSES = 4, DIGITS = 256;
constexpr int BLOCK = DIGITS, WARPS = BLOCK / 32;  // A block has one thread for each digit.
constexpr int ROWS = 36, STRIP = ROWS * 32, TILE = WARPS * STRIP;
constexpr unsigned ALL_LANES = 0xffffffff, LARGEST = 0xffffffff;

// Pass 0 sorts by the lowest 8 bits of a key, and pass 3 by the highest.
__device__ int digit_of(unsigned key, int pass) { return key >> 8 * pass & 255; }

// The sum of all lower threads' values, without this thread's own. The whole block must call it.
__device__ int sum_lower_threads(int value)
{
    __shared__ int totals[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, so_far = value;
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(ALL_LANES, so_far, distance);
        if (lane >= distance) so_far += lower;
    }
    if (lane == 31) totals[warp] = so_far;
    __syncthreads();  // A warp needs the totals of all lower warps.

    for (int w = 0; w < warp; w++) so_far += totals[w];
    return so_far - value;
}

// Loads this lane's key of each row of its warp's strip, with LARGEST for any past the end.
__device__ void load_strip(const unsigned* in, int tile, int n, unsigned keys[ROWS])
{
    unsigned first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32;
    const unsigned* from = in + first;
    int left = n - first;
#pragma unroll
    for (int r = 0; r < ROWS; r++) keys[r] = 32 * r < left ? from[32 * r] : LARGEST;
}

// Adds one tile's keys to four histograms: counts[pass * DIGITS + d] is for digit d in that pass.
__global__ void count_digits(const unsigned* in, int n, int* counts)
{
    __shared__ int own[PASSES][DIGITS];
    unsigned keys[ROWS];
    load_strip(in, blockIdx.x, n, keys);

    // TODO: clear `own`, count all four digits of every key there, and add it to `counts`.
    // BEGIN SOLUTION
    for (int pass = 0; pass < PASSES; pass++) own[pass][threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        for (int pass = 0; pass < PASSES; pass++) atomicAdd(&own[pass][digit_of(keys[r], pass)], 1);
    __syncthreads();
    for (int pass = 0; pass < PASSES; pass++)
        atomicAdd(&counts[pass * DIGITS + threadIdx.x], own[pass][threadIdx.x]);
    // END SOLUTION
}

// Replaces each count with the number of keys whose digit is smaller. Each pass has one block.
__global__ void scan_counts(int* counts)
{
    // TODO: scan this block's histogram in place.
    // BEGIN SOLUTION
    int i = blockIdx.x * DIGITS + threadIdx.x;
    counts[i] = sum_lower_threads(counts[i]);
    // END SOLUTION
}

void find_starts(const unsigned* in, int* starts, int n)
{
    CHECK(cudaMemsetAsync(starts, 0, PASSES * DIGITS * sizeof(int)));
    count_digits<<<n / TILE + 1, BLOCK>>>(in, n, starts);
    scan_counts<<<PASSES, DIGITS>>>(starts);
    CHECK(cudaGetLastError());
}
