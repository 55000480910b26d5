// Sort each tile of 1024 keys by itself, with a bitonic network.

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

constexpr int TILE = 1024;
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
    // TODO: for size = 2, 4, ... TILE, make one mirror step and then the halving steps.
    // BEGIN SOLUTION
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
    // END SOLUTION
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

void sort_tiles(const unsigned* in, unsigned* out, int n)
{
    sort_each<<<n / TILE + 1, TILE / 2>>>(in, out, n);
    CHECK(cudaGetLastError());
}
