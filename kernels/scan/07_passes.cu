// Scan a whole array in three passes: total each tile, scan the totals, and scan each tile.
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

constexpr int WARPS = 32, BLOCK = 32 * WARPS;
constexpr int TILE = 4 * BLOCK;
constexpr unsigned ALL_LANES = 0xffffffff;

// The sum of this lane's value and those of all lower lanes. The whole warp must call it.
__device__ int scan_warp(int value)
{
    int lane = threadIdx.x % 32;
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane >= distance) value += lower;
    }
    return value;
}

// The sum of this thread's value and those of all lower threads. The whole block must call it.
__device__ int scan_block(int value)
{
    __shared__ int totals[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    value = scan_warp(value);
    if (lane == 31) totals[warp] = value;
    __syncthreads();  // Warp 0 needs every warp's total.

    if (warp == 0) totals[lane] = scan_warp(totals[lane]);
    __syncthreads();  // The other warps need what warp 0 made of them.

    if (warp > 0) value += totals[warp - 1];
    return value;
}

// The four values from in[first] on, with 0 for any past the end.
__device__ int4 load_quad(const int* in, unsigned first, int n)
{
    if (first + 4 <= n) return *reinterpret_cast<const int4*>(in + first);
    auto value = [&](unsigned i) { return i < n ? in[i] : 0; };
    return {value(first), value(first + 1), value(first + 2), 0};
}

// Stores them from out[first] on, but not past the end.
__device__ void store_quad(int* out, unsigned first, int n, int4 quad)
{
    if (first + 4 <= n) {
        *reinterpret_cast<int4*>(out + first) = quad;
        return;
    }
    if (first < n) out[first] = quad.x;
    if (first + 1 < n) out[first + 1] = quad.y;
    if (first + 2 < n) out[first + 2] = quad.z;
}

__device__ int4 plus(int4 quad, int amount)
{
    return {quad.x + amount, quad.y + amount, quad.z + amount, quad.w + amount};
}

// Scans the block's TILE values, of which each thread holds four. The whole block must call it.
__device__ int4 scan_tile(int4 quad)
{
    quad.y += quad.x;
    quad.z += quad.y;
    quad.w += quad.z;
    quad = plus(quad, scan_block(quad.w) - quad.w);
    return quad;
}

// Pass 1, with a block for each tile.
__global__ void total_each(const int* in, int* totals, int n)
{
    unsigned first = blockIdx.x * TILE + 4 * threadIdx.x;
    // TODO: store the sum of this block's tile in totals[blockIdx.x].
}

// Pass 2, with one block. Afterwards totals[t] is the sum of the tiles 0 to t.
__global__ void scan_totals(int* totals, int tiles)
{
    __shared__ int last;
    int carry = 0;
    for (int start = 0; start < tiles; start += TILE) {
        unsigned first = start + 4 * threadIdx.x;
        int4 quad = plus(scan_tile(load_quad(totals, first, tiles)), carry);
        store_quad(totals, first, tiles, quad);
        if (threadIdx.x == BLOCK - 1) last = quad.w;
        __syncthreads();  // This also keeps the next scan_tile from this one's shared memory.
        carry = last;
    }
}

// Pass 3, with a block for each tile.
__global__ void scan_each(const int* in, int* out, const int* totals, int n)
{
    unsigned first = blockIdx.x * TILE + 4 * threadIdx.x;
    // TODO: scan this block's tile, add the sum of all earlier tiles, and store it.
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a scan.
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

void scan(const int* in, int* out, int n)
{
    int tiles = n / TILE + 1;
    int* totals = (int*)workspace(tiles * sizeof(int));
    // TODO: launch the three passes.
    CHECK(cudaGetLastError());
}
