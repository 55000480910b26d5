// A warp scans with no shuffle: it takes a ballot on each of the 32 bits, and counts the lower lanes' ones.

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

constexpr int BLOCK = 256;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void scan_each(const int* in, int* out, int n)
{
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    unsigned value = i < n ? in[i] : 0, up_to_here = ALL_LANES >> (31 - threadIdx.x % 32);

    unsigned sum = 0;  // It wraps round, which is right for negative values too.
    for (int bit = 0; bit < 32; bit++) {
        unsigned ones = __ballot_sync(ALL_LANES, value >> bit & 1);
        sum += unsigned(__popc(ones & up_to_here)) << bit;
    }
    if (i < n) out[i] = sum;
}

void scan_warps(const int* in, int* out, int n)
{
    scan_each<<<n / BLOCK + 1, BLOCK>>>(in, out, n);
    CHECK(cudaGetLastError());
}
