// Rank each key in its row of 32: count the earlier keys of the row that have the same digit.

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
constexpr unsigned ALL_LANES = 0xffffffff, LARGEST = 0xffffffff;

// Pass 0 sorts by the lowest 8 bits of a key, and pass 3 by the highest.
__device__ int digit_of(unsigned key, int pass) { return key >> 8 * pass & 255; }

// The lanes that have the same digit as this one, itself included. The whole warp must call it.
__device__ unsigned find_peers(int digit)
{
    unsigned others = 0;  // The lanes whose digit is known to differ from this lane's.
    // TODO: take a ballot on each of the digit's 8 bits.
    return ~others;
}

__global__ void rank_each(const unsigned* in, int* ranks, int n, int pass)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    unsigned key = i < n ? in[i] : LARGEST;  // A lane past the end must vote too.

    unsigned peers = find_peers(digit_of(key, pass));
    unsigned lower_lanes = (1u << threadIdx.x % 32) - 1;
    if (i < n) ranks[i] = __popc(peers & lower_lanes);
}

static void check_pass(int pass)
{
    if (pass >= 0 && pass <= 3) return;
    fprintf(stderr, "a key has digits for the passes 0 to 3, and none for pass %d\n", pass);
    exit(1);
}

void rank_rows(const unsigned* in, int* ranks, int n, int pass)
{
    check_pass(pass);
    rank_each<<<n / BLOCK + 1, BLOCK>>>(in, ranks, n, pass);
    CHECK(cudaGetLastError());
}
