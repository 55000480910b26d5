// Merge two sorted arrays. Each thread searches once, and then merges a piece of the output.
//
// `a` has m keys and `b` has n. The sum m + n must fit in an int.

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

// A sorted stretch of keys.
struct Run {
    const unsigned* keys;
    int length;
};

// How many of the merge's first k keys come from `a`. Of equal keys, those of `a` go first.
__device__ int find_cut(Run a, Run b, int k)
{
    int low = max(0, k - b.length), high = min(k, a.length);  // The answer lies in this range.
    // TODO: halve that range until `low` and `high` meet.
    return low;
}

// Stores the merge's keys at out[from] up to out[to - 1]. One thread does this alone.
__device__ void merge_piece(Run a, Run b, unsigned* out, int from, int to)
{
    // TODO: find the cut at `from`. Then take the smaller of the two next keys, again and again.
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

__global__ void merge_runs(Run a, Run b, unsigned* out)
{
    merge_tile(a, b, out, blockIdx.x * TILE);
}

void merge(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    merge_runs<<<(m + n) / TILE + 1, BLOCK>>>({a, m}, {b, n}, out);
    CHECK(cudaGetLastError());
}
