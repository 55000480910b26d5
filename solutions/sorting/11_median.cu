// Find the key that a sort would put at index n / 2, without sorting.
//
// Both pointers are to the card's memory. If n is 0, the median is 0.

// TODO: write the kernels, and the function that launches them.
// BEGIN SOLUTION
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

// What the search has found so far. The candidates are the keys that begin with the known digits.
struct Search {
    unsigned known;  // The median's highest digits, and 0 for the rest.
    int smaller;     // How many keys are smaller than every candidate.
    int counts[PASSES][DIGITS];
};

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

// Counts the candidates of one tile by their next digit. The keys that fill up the last tile may be
// counted too, since they come after all others.
__global__ void count_candidates(const unsigned* in, int n, int pass, Search* search)
{
    __shared__ int own[DIGITS];
    own[threadIdx.x] = 0;
    __syncthreads();

    unsigned keys[ROWS], known = search->known, higher_digits = 0xffffff00 << 8 * pass;
    load_strip(in, blockIdx.x, n, keys);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if ((keys[r] & higher_digits) == known) atomicAdd(&own[digit_of(keys[r], pass)], 1);
    __syncthreads();

    if (own[threadIdx.x] > 0) atomicAdd(&search->counts[pass][threadIdx.x], own[threadIdx.x]);
}

// Finds the one digit whose candidates would cover the index `wanted` of the sorted array.
__global__ void choose_digit(int wanted, int pass, Search* search, unsigned* median)
{
    // All threads read `smaller` before the scan's barrier, and one changes it after that.
    int count = search->counts[pass][threadIdx.x], start = search->smaller;
    start += sum_lower_threads(count);
    if (start <= wanted && wanted < start + count) {
        search->known |= threadIdx.x << 8 * pass;
        search->smaller = start;
        *median = search->known;
    }
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a sort.
static void* workspace(size_t bytes)
{
    static void* room = nullptr;
    static size_t size = 0;
    if (bytes > size) {
        CHECK(cudaFree(room));
        CHECK(cudaMalloc(&room, bytes));
        if (size == 0) atexit([] { cudaFree(room); });  // Frees it when the program ends.
        size = bytes;
    }
    return room;
}

// END SOLUTION

void find_median(const unsigned* in, unsigned* median, int n)
{
    // BEGIN SOLUTION
    if (n == 0) {
        CHECK(cudaMemsetAsync(median, 0, sizeof(unsigned)));
        return;
    }
    Search* search = (Search*)workspace(sizeof(Search));
    CHECK(cudaMemsetAsync(search, 0, sizeof(Search)));
    for (int pass = PASSES - 1; pass >= 0; pass--) {
        count_candidates<<<n / TILE + 1, BLOCK>>>(in, n, pass, search);
        choose_digit<<<1, DIGITS>>>(n / 2, pass, search, median);
    }
    CHECK(cudaGetLastError());
    // END SOLUTION
}
