// Merge two sorted arrays. Each key has a thread, which searches the other array.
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

constexpr int BLOCK = 256;

// How many of the n sorted keys are smaller than `key`. With `or_equal`, equal ones count too.
__device__ int count_below(const unsigned* keys, int n, unsigned key, bool or_equal)
{
    int low = 0, high = n;  // The answer is at least `low`, and at most `high`.
    // TODO: halve that range until `low` and `high` meet.
    return low;
}

__global__ void place_keys(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    // TODO: if there is an a[i], store it at its place in `out`. Do the same for b[i].
}

void merge(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    place_keys<<<max(m, n) / BLOCK + 1, BLOCK>>>(a, b, out, m, n);
    CHECK(cudaGetLastError());
}
