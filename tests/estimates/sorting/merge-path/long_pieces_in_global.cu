// Each thread finds its cut, and then merges 256 keys straight from global memory to global memory.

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

constexpr int BLOCK = 128, PIECE = 256;

__global__ void merge_pieces(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    int from = (blockIdx.x * BLOCK + threadIdx.x) * PIECE, to = min(from + PIECE, m + n);
    if (from >= to) return;

    int low = max(0, from - n), high = min(from, m);
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (a[middle] <= b[from - 1 - middle]) low = middle + 1;
        else high = middle;
    }

    int i = low, j = from - low;
    for (int k = from; k < to; k++) {
        if (j == n || (i < m && a[i] <= b[j])) out[k] = a[i++];
        else out[k] = b[j++];
    }
}

void merge(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    merge_pieces<<<(m + n) / (BLOCK * PIECE) + 1, BLOCK>>>(a, b, out, m, n);
    CHECK(cudaGetLastError());
}
