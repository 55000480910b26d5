// Use one array on both sides, and move it before it is needed.
//
// `states` comes from cudaMallocManaged. The host has just filled it, and will read it next.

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

__global__ void advance(unsigned* states, int n, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = states[i];
    for (int step = 0; step < steps; step++) state = 1664525 * state + 1013904223;
    states[i] = state;
}

// Queues a move of managed memory to a device, or to the host if `place` is cudaCpuDeviceId.
void prefetch(const void* start, size_t bytes, int place)
{
    int device, can_prefetch;
    CHECK(cudaGetDevice(&device));
    CHECK(cudaDeviceGetAttribute(&can_prefetch, cudaDevAttrConcurrentManagedAccess, device));
    if (!can_prefetch) return;

#if CUDART_VERSION >= 13000
    cudaMemLocation location = {cudaMemLocationTypeDevice, place};
    if (place == cudaCpuDeviceId) location = {cudaMemLocationTypeHost, 0};
    CHECK(cudaMemPrefetchAsync(start, bytes, location, 0));
#else
    CHECK(cudaMemPrefetchAsync(start, bytes, place));
#endif
}

void process(unsigned* states, int n, int steps)
{
    size_t bytes = n * sizeof(unsigned);
    int device;
    CHECK(cudaGetDevice(&device));

    // TODO: advance the states with no cudaMalloc and no cudaMemcpy. Neither the kernel nor the
    // caller should have to wait for a page.
}
