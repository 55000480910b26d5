// Rank the pages of a web by the links between them.
//
// The links TO page p come from the pages sources[starts[p]] up to, but not including,
// sources[starts[p + 1]]. Every rank is 1 at first. In each step, every page divides its rank
// evenly among the links FROM it, and a page's new rank is 0.15 + 0.85 * the sum of what it gets.
// All three pointers are to the card's memory.

// TODO: write the kernels, and the function that launches them.
// BEGIN SOLUTION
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

// The page that a link leads to: the last one whose links start at or before it.
__device__ int find_target(const int* starts, int pages, int link)
{
    int page = 0, highest = pages - 1;
    while (page < highest) {
        int middle = highest - (highest - page) / 2;
        if (starts[middle] <= link) page = middle;
        else highest = middle - 1;
    }
    return page;
}

// Turns CSR into COO, and counts the links from each page. All steps use both.
__global__ void
study_links(const int* starts, const int* sources, int* targets, int* counts, int pages, int links)
{
    int link = blockIdx.x * BLOCK + threadIdx.x;
    if (link >= links) return;
    targets[link] = find_target(starts, pages, link);
    atomicAdd(&counts[sources[link]], 1);
}

// Adds each lane's product to y[row], except where the row is -1. Lanes with the same row are side
// by side. The whole warp must call it.
__device__ void add_to_rows(float* y, int row, float product)
{
    int lane = threadIdx.x % 32;
    float sum = product;
    for (int distance = 1; distance < 32; distance *= 2) {
        float lower_sum = __shfl_up_sync(ALL_LANES, sum, distance);
        int lower_row = __shfl_up_sync(ALL_LANES, row, distance);
        if (lane >= distance && lower_row == row) sum += lower_sum;
    }
    int next_row = __shfl_down_sync(ALL_LANES, row, 1);
    bool is_last = lane == 31 || next_row != row;
    if (is_last && row >= 0) atomicAdd(&y[row], sum);
}

__global__ void begin(float* ranks, int pages)
{
    int page = blockIdx.x * BLOCK + threadIdx.x;
    if (page < pages) ranks[page] = 1;
}

// Works out what each link from a page carries, and starts the page's new rank.
__global__ void divide(float* ranks, const int* counts, float* shares, int pages)
{
    int page = blockIdx.x * BLOCK + threadIdx.x;
    if (page >= pages) return;
    shares[page] = 0.85f * ranks[page] / max(counts[page], 1);
    ranks[page] = 0.15f;
}

__global__ void
collect(const int* targets, const int* sources, const float* shares, float* ranks, int links)
{
    int link = blockIdx.x * BLOCK + threadIdx.x;
    bool exists = link < links;
    add_to_rows(ranks, exists ? targets[link] : -1, exists ? shares[sources[link]] : 0);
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
// END SOLUTION

void rank_pages(const int* starts, const int* sources, float* ranks, int pages, int links,
                int steps)
{
    // BEGIN SOLUTION
    if (pages == 0) return;
    int* targets = (int*)workspace(sizeof(int) * links + (sizeof(int) + sizeof(float)) * pages);
    int* counts = targets + links;
    float* shares = (float*)(counts + pages);
    int page_blocks = pages / BLOCK + 1, link_blocks = links / BLOCK + 1;

    CHECK(cudaMemsetAsync(counts, 0, pages * sizeof(int)));
    study_links<<<link_blocks, BLOCK>>>(starts, sources, targets, counts, pages, links);
    begin<<<page_blocks, BLOCK>>>(ranks, pages);
    for (int step = 0; step < steps; step++) {
        divide<<<page_blocks, BLOCK>>>(ranks, counts, shares, pages);
        collect<<<link_blocks, BLOCK>>>(targets, sources, shares, ranks, links);
    }
    CHECK(cudaGetLastError());
    // END SOLUTION
}
