// Take one step of the flow of heat through a box of cells. Cells outside the box count as 0.
//
// The box is stored plane by plane, and each plane row by row. It starts on a 16-byte boundary.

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

constexpr float RATE = 0.125f;
constexpr int WARPS = 8;  // A block takes this many rows of 32 quads,
constexpr int DEPTH = 8;  // and follows them through this many planes.

// A cell's next temperature, from its own and the sum of its six neighbours'.
__device__ float next(float own, float around) { return own + RATE * (around - 6.0f * own); }

// For a box whose rows are whole quads. A row has `quads` of them.
__global__ void step_quads(const float4* __restrict__ in, float4* __restrict__ out,
                           int quads, int rows, int planes)
{
    int across = (quads - 1) / 32 + 1, down = (rows - 1) / WARPS + 1;
    int x = blockIdx.x % across * 32 + threadIdx.x;
    int y = blockIdx.x / across % down * WARPS + threadIdx.y;
    int first = blockIdx.x / across / down * DEPTH, end = min(first + DEPTH, planes);
    if (x >= quads || y >= rows) return;

    const float4 ZEROS = {};
    size_t plane = (size_t)rows * quads, own = (size_t)y * quads + x;

    // This thread's quad in plane z, which may be outside the box.
    auto quad_in = [&](int z) { return z >= 0 && z < planes ? in[z * plane + own] : ZEROS; };

    // Stores this thread's output in plane z, given its quads in the planes z - 1, z and z + 1.
    auto finish = [&](int z, float4 below, float4 here, float4 above) {
        const float4* at = &in[z * plane + own];
        float4 north = y > 0 ? at[-quads] : ZEROS, south = y + 1 < rows ? at[quads] : ZEROS;
        float west = x > 0 ? at[-1].w : 0.0f, east = x + 1 < quads ? at[1].x : 0.0f;
        out[z * plane + own] = {
            next(here.x, west + here.y + north.x + south.x + below.x + above.x),
            next(here.y, here.x + here.z + north.y + south.y + below.y + above.y),
            next(here.z, here.y + here.w + north.z + south.z + below.z + above.z),
            next(here.w, here.z + east + north.w + south.w + below.w + above.w),
        };
    };

    // TODO: finish the planes from `first` up to, but not including, `end`. Call quad_in only
    // once for each plane that you need.
    // BEGIN SOLUTION
    float4 below = quad_in(first - 1), here = quad_in(first);
#pragma unroll 4
    for (int z = first; z < end; z++) {
        float4 above = quad_in(z + 1);
        finish(z, below, here, above);
        below = here;
        here = above;
    }
    // END SOLUTION
}

// The plain way, for any other box: a thread for each cell.
__global__ void step_cells(const float* in, float* out, int columns, int rows, int planes)
{
    size_t plane = (size_t)rows * columns, i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= planes * plane) return;
    int x = i % columns, y = i / columns % rows, z = i / plane;

    float around = 0.0f;
    if (x > 0) around += in[i - 1];
    if (x + 1 < columns) around += in[i + 1];
    if (y > 0) around += in[i - columns];
    if (y + 1 < rows) around += in[i + columns];
    if (z > 0) around += in[i - plane];
    if (z + 1 < planes) around += in[i + plane];
    out[i] = next(in[i], around);
}

void heat(const float* in, float* out, int planes, int rows, int columns)
{
    size_t cells = (size_t)planes * rows * columns;
    if (cells == 0) return;
    if (columns % 4 == 0) {
        int quads = columns / 4;
        int blocks = ((quads - 1) / 32 + 1) * ((rows - 1) / WARPS + 1) * ((planes - 1) / DEPTH + 1);
        dim3 block(32, WARPS);
        step_quads<<<blocks, block>>>((const float4*)in, (float4*)out, quads, rows, planes);
    } else {
        step_cells<<<(cells + 255) / 256, 256>>>(in, out, columns, rows, planes);
    }
    CHECK(cudaGetLastError());
}
