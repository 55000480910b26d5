// Multiply a sparse matrix by the vector x, with as few requests to memory as can be.
//
// The work is a path of rows + entries steps: one for each entry, and one for the end of each row.
// The number of steps must be below 2^31 - 2^16. The arrays start on a 16-byte boundary.

#include <algorithm>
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

constexpr int WARPS = 8, BLOCK = 32 * WARPS;
constexpr int QUADS = 2;        // The quads of a tile that each thread loads.
constexpr int BLOCKS_EACH = 5;  // The blocks that should run on a multiprocessor.
constexpr int TILE = 4 * QUADS * BLOCK;
constexpr int LINE = 32;  // The ints or floats in a line of the cache.
constexpr int LONG = 48;  // A lane adds up at most so many products on its own.
constexpr unsigned ALL_LANES = 0xffffffff;

// Row r has the entries from starts[r] up to, but not including, starts[r + 1]. Entry i is in the
// column indices[i], and has the value values[i].
struct Matrix {
    const int* starts;
    const int* indices;
    const float* values;
    int rows, entries;
};

// The entries from `begin` up to, but not including, `end`.
struct Span { int begin, end; };

// A place on the path. So many rows have ended before it, and so many entries come before it.
struct Cut { int row, entry; };

// The place that the path reaches after so many steps, from 0 to rows + entries. The whole warp
// must call it. Its lanes try 32 rows at once, so the search has a fifth of the rounds.
__device__ Cut find_cut(Matrix a, int steps)
{
    int lane = threadIdx.x % 32, row = 0;
    for (int stride = 1 << 30; stride > 0; stride /= 32) {
        long long tried = row + (long long)lane * stride;
        bool has_begun = tried <= a.rows && a.starts[tried] + tried <= steps;
        row += stride * (__popc(__ballot_sync(ALL_LANES, has_begun)) - 1);
    }
    return {row, steps - row};
}

// Share s reaches from cuts[s] to cuts[s + 1].
__global__ void cut_path(Matrix a, Cut* cuts, int shares, float* y)
{
    int share = blockIdx.x * WARPS + threadIdx.x / 32;
    if (share > shares) return;
    Cut cut = find_cut(a, (long long)(a.rows + a.entries) * share / shares);
    if (threadIdx.x % 32 != 0) return;
    cuts[share] = cut;
    if (cut.row < a.rows) y[cut.row] = 0;  // The blocks on both sides will add to it.
}

// Of the `count` quads from entry `begin` on, this thread takes those with the numbers
// q * BLOCK + threadIdx.x. held[q] gets the four products of each. `begin` is a multiple of 4.
__device__ void multiply_quads(Matrix a, const float* x, int begin, int count, float4 held[QUADS])
{
    // TODO: load all the thread's quads of indices and of values with __ldcs, and then multiply.
    // BEGIN SOLUTION
    int4 columns[QUADS] = {};  // A quad that does not exist uses column 0, which does.
    float4 values[QUADS] = {};
#pragma unroll
    for (int q = 0; q < QUADS; q++) {
        int quad = q * BLOCK + threadIdx.x;
        if (quad >= count) continue;
        columns[q] = __ldcs(reinterpret_cast<const int4*>(a.indices + begin) + quad);
        values[q] = __ldcs(reinterpret_cast<const float4*>(a.values + begin) + quad);
    }
#pragma unroll
    for (int q = 0; q < QUADS; q++) {
        int4 c = columns[q];
        float4 v = values[q];
        held[q] = {v.x * x[c.x], v.y * x[c.y], v.z * x[c.z], v.w * x[c.w]};
    }
    // END SOLUTION
}

// Stores the product of entry i in products[i - tile.begin], for all the entries of the tile. The
// whole block must call it.
__device__ void load_products(Matrix a, const float* x, Span tile, float* products)
{
    // A quad may reach past the tile's end, but not past the matrix's.
    int count = (min(tile.end + 3, a.entries) - tile.begin) / 4;
    float4 held[QUADS];
    multiply_quads(a, x, tile.begin, count, held);
    __syncthreads();  // Until here, other warps may still be adding up the tile before.

#pragma unroll
    for (int q = 0; q < QUADS; q++) {
        int quad = q * BLOCK + threadIdx.x;
        if (quad < count) reinterpret_cast<float4*>(products)[quad] = held[q];
    }
    int i = tile.begin + 4 * count + threadIdx.x;  // The matrix's last entries may fill no quad.
    if (i < tile.end) products[i - tile.begin] = a.values[i] * x[a.indices[i]];
}

// The sum of the warp's 32 values, in every lane.
__device__ float sum_warp(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The sum of the products of those entries that are both in this lane's row and in the tile. The
// whole warp must call it.
__device__ float sum_part(const float* products, Span tile, Span row)
{
    int begin = max(row.begin, tile.begin) - tile.begin, end = min(row.end, tile.end) - tile.begin;
    bool is_long = end - begin > LONG;
    float sum = 0;
    if (!is_long)
        for (int i = begin; i < end; i++) sum += products[i];

    int lane = threadIdx.x % 32;
    unsigned votes = __ballot_sync(ALL_LANES, is_long);
    for (unsigned waiting = votes; waiting != 0; waiting &= waiting - 1) {
        int owner = __ffs(waiting) - 1;
        int its_begin = __shfl_sync(ALL_LANES, begin, owner);
        int its_end = __shfl_sync(ALL_LANES, end, owner);
        float some = 0;
        for (int i = its_begin + lane; i < its_end; i += 32) some += products[i];
        float all = sum_warp(some);
        if (lane == owner) sum = all;
    }
    return sum;
}

// The block goes through its share with BLOCK rows and one tile in hand. It always replaces
// whichever of the two ends first.
__global__ void __launch_bounds__(BLOCK, BLOCKS_EACH)
multiply_shares(Matrix a, const Cut* cuts, const float* __restrict__ x, float* y)
{
    __shared__ __align__(16) float products[TILE];
    Cut from = cuts[blockIdx.x], to = cuts[blockIdx.x + 1];
    int last_row = min(to.row, a.rows - 1);
    // Where the share's part of a row begins.
    auto start = [&](int row) {
        return min(max(a.starts[min(row, a.rows)], from.entry), to.entry);
    };

    // Tiles and rows both begin on a line's boundary, a little before the share does.
    int first_entry = from.entry / LINE * LINE;
    Span tile = {first_entry, first_entry};
    for (int first_row = from.row / LINE * LINE; first_row <= last_row; first_row += BLOCK) {
        int row = first_row + threadIdx.x, end_of_rows = start(first_row + BLOCK);
        Span own = {start(row), start(row + 1)};
        float sum = sum_part(products, tile, own);
        while (tile.end < end_of_rows) {
            tile = {tile.end, min(tile.end + TILE, to.entry)};
            load_products(a, x, tile, products);
            __syncthreads();  // A thread adds up what others have loaded.
            sum += sum_part(products, tile, own);
        }
        if (row < from.row || row > last_row) continue;
        if (row == from.row || row == to.row) atomicAdd(&y[row], sum);
        else __stcs(&y[row], sum);
    }
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a kernel.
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

// Returns how many blocks the card should run at once. Shared memory and the cache L1 are parts of
// one store, so it also asks for no more of the first than those blocks need.
static int prepare_card()
{
    int device;
    cudaDeviceProp card;
    CHECK(cudaGetDevice(&device));
    CHECK(cudaGetDeviceProperties(&card, device));
    size_t needed = BLOCKS_EACH * (TILE * sizeof(float) + card.reservedSharedMemPerBlock);
    int percent = std::min<int>(100 * needed / card.sharedMemPerMultiprocessor + 1, 100);
    CHECK(cudaFuncSetAttribute(multiply_shares, cudaFuncAttributePreferredSharedMemoryCarveout,
                               percent));
    return card.multiProcessorCount * BLOCKS_EACH;
}

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    Matrix a = {starts, indices, values, rows, entries};
    static const int blocks_at_once = prepare_card();  // This runs only in the first call.
    int shares = std::min(blocks_at_once, (rows + entries) / TILE + 1);
    Cut* cuts = (Cut*)workspace((shares + 1) * sizeof(Cut));
    cut_path<<<shares / WARPS + 1, BLOCK>>>(a, cuts, shares, y);
    multiply_shares<<<shares, BLOCK>>>(a, cuts, x, y);
    CHECK(cudaGetLastError());
}
