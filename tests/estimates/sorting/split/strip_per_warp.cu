// A warp counts the zeros of its strip of 2048 keys, one thread scans all the strips' counts, and then
// each warp places its keys by ballots.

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

constexpr int WARPS = 4, BLOCK = 32 * WARPS, STRIP = 2048;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void count_zeros(const unsigned* in, int* zeros, int n, int bit)
{
    int strip = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (strip * STRIP >= n) return;

    int count = 0, end = min((strip + 1) * STRIP, n);
    for (int i = strip * STRIP + lane; i < end; i += 32) count += ~in[i] >> bit & 1;
    for (int distance = 16; distance > 0; distance /= 2)
        count += __shfl_down_sync(ALL_LANES, count, distance);
    if (lane == 0) zeros[strip] = count;
}

// Replaces each count with the sum of those before it, and puts the total after the last.
__global__ void scan_counts(int* zeros, int strips)
{
    int sum = 0;
    for (int strip = 0; strip < strips; strip++) {
        int count = zeros[strip];
        zeros[strip] = sum;
        sum += count;
    }
    zeros[strips] = sum;
}

__global__ void place_keys(const unsigned* in, unsigned* out, const int* zeros, int strips, int n, int bit)
{
    int strip = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (strip >= strips) return;

    int so_far = zeros[strip], all_zeros = zeros[strips], end = min((strip + 1) * STRIP, n);
    for (int first = strip * STRIP; first < end; first += 32) {
        int i = first + lane;
        unsigned key = i < end ? in[i] : 0xffffffff;
        bool is_zero = (key >> bit & 1) == 0;
        unsigned votes = __ballot_sync(ALL_LANES, is_zero);
        int before = so_far + __popc(votes & ((1u << lane) - 1));
        if (i < end) out[is_zero ? before : all_zeros + (i - before)] = key;
        so_far += __popc(votes);
    }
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

void split(const unsigned* in, unsigned* out, int n, int bit)
{
    if (n == 0) return;
    int strips = (n - 1) / STRIP + 1, blocks = (strips - 1) / WARPS + 1;
    int* zeros = (int*)workspace((strips + 1) * sizeof(int));
    count_zeros<<<blocks, BLOCK>>>(in, zeros, n, bit);
    CHECK(cudaGetLastError());
    scan_counts<<<1, 1>>>(zeros, strips);
    CHECK(cudaGetLastError());
    place_keys<<<blocks, BLOCK>>>(in, out, zeros, strips, n, bit);
    CHECK(cudaGetLastError());
}
