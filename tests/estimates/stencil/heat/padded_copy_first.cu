// The box is first copied into a larger one with a border of zeros, so the step itself needs no tests.
// Both kernels use cubes of 8 x 8 x 8 threads.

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
constexpr int SIDE = 8;

struct Box {
    int planes, rows, columns;

    __device__ bool has(int3 p) const { return p.z < planes && p.y < rows && p.x < columns; }
    __device__ size_t plain(int3 p) const { return ((size_t)p.z * rows + p.y) * columns + p.x; }
    __device__ size_t padded(int3 p) const
    {
        return ((size_t)(p.z + 1) * (rows + 2) + p.y + 1) * (columns + 2) + p.x + 1;
    }
};

__device__ int3 own_cell()
{
    return make_int3(blockIdx.x * SIDE + threadIdx.x, blockIdx.y * SIDE + threadIdx.y,
                     blockIdx.z * SIDE + threadIdx.z);
}

__global__ void pad(const float* in, float* padded, Box box)
{
    int3 cell = own_cell();
    if (box.has(cell)) padded[box.padded(cell)] = in[box.plain(cell)];
}

__global__ void step(const float* padded, float* out, Box box)
{
    int3 cell = own_cell();
    if (!box.has(cell)) return;
    const float* at = &padded[box.padded(cell)];
    int row = box.columns + 2, plane = (box.rows + 2) * row;
    float around = at[-1] + at[1] + at[-row] + at[row] + at[-plane] + at[plane];
    out[box.plain(cell)] = at[0] + RATE * (around - 6.0f * at[0]);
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

void heat(const float* in, float* out, int planes, int rows, int columns)
{
    if (planes == 0 || rows == 0 || columns == 0) return;
    Box box = {planes, rows, columns};
    size_t bytes = sizeof(float) * (planes + 2) * (rows + 2) * (columns + 2);
    float* padded = (float*)workspace(bytes);
    CHECK(cudaMemsetAsync(padded, 0, bytes));

    dim3 block(SIDE, SIDE, SIDE);
    dim3 grid((columns - 1) / SIDE + 1, (rows - 1) / SIDE + 1, (planes - 1) / SIDE + 1);
    pad<<<grid, block>>>(in, padded, box);
    CHECK(cudaGetLastError());
    step<<<grid, block>>>(padded, out, box);
    CHECK(cudaGetLastError());
}
