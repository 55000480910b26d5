// Rank each key in its strip of 512: count the earlier keys of the strip that have the same digit.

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

constexpr int DIGITS = 256;
constexpr int BLOCK = DIGITS, WARPS = BLOCK / 32;  // A block has one thread for each digit.
constexpr int ROWS = 16, STRIP = ROWS * 32, TILE = WARPS * STRIP;
constexpr unsigned ALL_LANES = 0xffffffff, LARGEST = 0xffffffff;

// Pass 0 sorts by the lowest 8 bits of a key, and pass 3 by the highest.
__device__ int digit_of(unsigned key, int pass) { return key >> 8 * pass & 255; }

// Loads this lane's key of each row of its warp's strip, with LARGEST for any past the end.
__device__ void load_strip(const unsigned* in, int tile, int n, unsigned keys[ROWS])
{
    unsigned first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32;
    const unsigned* from = in + first;
    int left = n - first;
#pragma unroll
    for (int r = 0; r < ROWS; r++) keys[r] = 32 * r < left ? from[32 * r] : LARGEST;
}

// The lanes that have the same digit as this one, itself included. The whole warp must call it.
__device__ unsigned find_peers(int digit)
{
    unsigned others = 0;  // The lanes whose digit is known to differ from this lane's.
#pragma unroll
    for (int bit = 0; bit < 8; bit++) {
        bool is_zero = (digit & 1 << bit) == 0;
        unsigned zeros = __ballot_sync(ALL_LANES, is_zero);
        others |= is_zero ? ~zeros : zeros;
    }
    return ~others;
}

// next[d] is the next free place for digit d. This gives each lane a place for its digit, in the
// lanes' order, and moves `next` on past them. The whole warp must call it.
__device__ int take_place(int digit, int* next)
{
    int lane = threadIdx.x % 32, place = 0;
    unsigned peers = find_peers(digit);
    // TODO: work out the place. Let just one lane of each group of peers change next[digit].
    return place;
}

__global__ void rank_each(const unsigned* in, int* ranks, int n, int pass)
{
    __shared__ int next[WARPS][DIGITS];
    for (int w = 0; w < WARPS; w++) next[w][threadIdx.x] = 0;
    __syncthreads();  // A warp's counters were cleared by all the warps.

    unsigned keys[ROWS];
    load_strip(in, blockIdx.x, n, keys);

    int warp = threadIdx.x / 32, first = blockIdx.x * TILE + warp * STRIP + threadIdx.x % 32;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        int rank = take_place(digit_of(keys[r], pass), next[warp]);
        if (first + 32 * r < n) ranks[first + 32 * r] = rank;
    }
}

static void check_pass(int pass)
{
    if (pass >= 0 && pass <= 3) return;
    fprintf(stderr, "a key has digits for the passes 0 to 3, and none for pass %d\n", pass);
    exit(1);
}

void rank_strips(const unsigned* in, int* ranks, int n, int pass)
{
    check_pass(pass);
    rank_each<<<n / TILE + 1, BLOCK>>>(in, ranks, n, pass);
    CHECK(cudaGetLastError());
}
