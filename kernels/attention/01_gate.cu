// The gate of a transformer's layer: out[i] = silu(a[i]) * b[i], in one kernel and in BF16.
//
// The arrays start on a 16-byte boundary.

#include <cuda_bf16.h>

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

typedef __nv_bfloat16 bf16;
constexpr int BLOCK = 256;

// Eight values, which one instruction can load or store.
struct __align__(16) Pack { bf16 values[8]; };

__device__ float silu(float x) { return __fdividef(x, 1 + __expf(-x)); }

__global__ void gate_packs(const bf16* a, const bf16* b, bf16* out, int n)
{
    unsigned first = (blockIdx.x * BLOCK + threadIdx.x) * 8;
    // TODO: work out the eight results from out[first] on. Load and store whole Packs, unless the
    // arrays end before first + 8.
}

void gate(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* out, int n)
{
    gate_packs<<<n / (8 * BLOCK) + 1, BLOCK>>>(a, b, out, n);
    CHECK(cudaGetLastError());
}
