// Sort a whole array: sort its tiles, and then merge them in pairs until one run is left.

#include <utility>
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

constexpr int BLOCK = 128, PIECE = 8, TILE = BLOCK * PIECE;
constexpr unsigned LARGEST = 0xffffffff;

// Puts the smaller of two keys at the lower place.
__device__ void order(unsigned* keys, int low, int high)
{
    unsigned a = keys[low], b = keys[high];
    keys[low] = min(a, b);
    keys[high] = max(a, b);
}

// Cut the tile into groups of 2 * half places. Each place in the lower half of a group has one
// thread, and this is the caller's place. `half` must be a power of two.
__device__ int lower_place(int half) { return 2 * threadIdx.x - (threadIdx.x & (half - 1)); }

// Sorts TILE keys in shared memory. All TILE / 2 threads of the block must call it.
__device__ void sort_tile(unsigned* keys)
{
    for (int size = 2; size <= TILE; size *= 2) {
        int low = lower_place(size / 2);
        order(keys, low, low ^ (size - 1));
        __syncthreads();  // The next step gives these keys to other threads.

        for (int distance = size / 4; distance > 0; distance /= 2) {
            low = lower_place(distance);
            order(keys, low, low + distance);
            __syncthreads();
        }
    }
}

__global__ void sort_each(const unsigned* in, unsigned* out, int n)
{
    __shared__ unsigned keys[TILE];
    int first = blockIdx.x * TILE, length = min(TILE, n - first);

    // A short tile is filled up with the largest key there is, which stays at its end.
    for (int i = threadIdx.x; i < TILE; i += blockDim.x)
        keys[i] = i < length ? in[first + i] : LARGEST;
    __syncthreads();
    sort_tile(keys);
    __syncthreads();
    for (int i = threadIdx.x; i < length; i += blockDim.x) out[first + i] = keys[i];
}

// A sorted stretch of keys.
struct Run {
    const unsigned* keys;
    int length;
};

// How many of the merge's first k keys come from `a`. Of equal keys, those of `a` go first.
__device__ int find_cut(Run a, Run b, int k)
{
    int low = max(0, k - b.length), high = min(k, a.length);  // The answer lies in this range.
    while (low < high) {
        int i = low + (high - low) / 2;
        if (a.keys[i] <= b.keys[k - 1 - i]) low = i + 1;
        else high = i;
    }
    return low;
}

// Stores the merge's keys at out[from] up to out[to - 1]. One thread does this alone.
__device__ void merge_piece(Run a, Run b, unsigned* out, int from, int to)
{
    int i = find_cut(a, b, from), j = from - i;
    for (int k = from; k < to; k++) {
        bool takes_a = j == b.length || (i < a.length && a.keys[i] <= b.keys[j]);
        out[k] = takes_a ? a.keys[i++] : b.keys[j++];
    }
}

// Stores up to TILE of the merge's keys, from out[first] on. The whole block must call it.
__device__ void merge_tile(Run a, Run b, unsigned* out, int first)
{
    __shared__ int cuts[2];
    __shared__ unsigned parts[TILE], merged[TILE];
    int length = min(TILE, a.length + b.length - first);

    if (threadIdx.x < 2) cuts[threadIdx.x] = find_cut(a, b, first + threadIdx.x * length);
    __syncthreads();  // Everyone needs the cuts at the tile's two ends.

    // Between the cuts lie one part of `a` and one of `b`. Together they fill the tile.
    int from_a = cuts[1] - cuts[0];
    const unsigned *part_a = a.keys + cuts[0], *part_b = b.keys + (first - cuts[0]);
    for (int i = threadIdx.x; i < length; i += BLOCK)
        parts[i] = i < from_a ? part_a[i] : part_b[i - from_a];
    __syncthreads();  // A thread's search may read any of them.

    int from = threadIdx.x * PIECE, to = min(from + PIECE, length);
    if (from < to)
        merge_piece({parts, from_a}, {parts + from_a, length - from_a}, merged, from, to);
    __syncthreads();  // Other threads store this piece, so that the stores are coalesced.

    for (int i = threadIdx.x; i < length; i += BLOCK) out[first + i] = merged[i];
}

// All of the above is from the earlier stages.

// `in` is made of sorted runs of `width` keys, of which the last may be shorter. This merges run 0
// with run 1, run 2 with run 3 and so on. Each block makes one tile of `out`.
// `width` is unsigned because twice the width may be too large for an int.
__global__ void merge_pairs(const unsigned* in, unsigned* out, int n, unsigned width)
{
    int first = blockIdx.x * TILE;
    // TODO: find the pair of runs that out[first] belongs to, and call merge_tile on it.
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

void sort(const unsigned* in, unsigned* out, int n)
{
    int tiles = n / TILE + 1;
    unsigned* spare = (unsigned*)workspace(n * sizeof(unsigned));

    // TODO: launch sort_each, with TILE / 2 threads for each tile. Then launch merge_pairs once for
    // each width, with BLOCK threads for each tile. The result must end up in `out`.
    CHECK(cudaGetLastError());
}
