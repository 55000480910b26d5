// Scan each tile of 4096 values on its own, with four values for each thread.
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
    // TODO: scan the thread's own four values, and add to each the total of all lower threads.
    // Call scan_block only once.
    return quad;
}

__global__ void scan_each(const int* in, int* out, int n)
{
    unsigned first = blockIdx.x * TILE + 4 * threadIdx.x;
    store_quad(out, first, n, scan_tile(load_quad(in, first, n)));
}

void scan_tiles(const int* in, int* out, int n)
{
    scan_each<<<n / TILE + 1, BLOCK>>>(in, out, n);
    CHECK(cudaGetLastError());
}
