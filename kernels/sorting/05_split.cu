// Split keys by one bit: first all in which it is 0, then the rest. Both kinds keep their order.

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

constexpr int WARPS = 8, BLOCK = 32 * WARPS;
constexpr int ROWS = 32;  // The rows in a warp's strip. A row has 32 keys.
constexpr int STRIP = ROWS * 32, TILE = WARPS * STRIP;
constexpr unsigned ALL_LANES = 0xffffffff, LARGEST = 0xffffffff;

// The sum of the warp's 32 values, in every lane.
__device__ int sum_warp(int value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The board has a slot for each tile's note. A note is one word of 8 bytes, so its kind and its
// value arrive together.
typedef volatile unsigned long long Slot;
enum Kind {
    NOTHING,
    TOTAL,   // The value is the count in this tile alone.
    PREFIX,  // The value is the count in this tile and all earlier ones.
};
struct Note { Kind kind; int value; };

__device__ void post_note(Slot* board, int tile, Kind kind, int value)
{
    board[tile] = (unsigned long long)kind << 32 | (unsigned)value;
}

// The first note of that tile that says anything.
__device__ Note wait_for(Slot* board, int tile)
{
    unsigned long long word = 0;
    while (word == 0) word = board[tile];
    return {Kind(word >> 32), int(word)};
}

// Gives the block its tile. Tiles go out in the order in which the blocks start.
__device__ int draw_ticket(int* tickets)
{
    __shared__ int ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    return ticket;
}

// Returns the sum of all earlier tiles' totals, and tells later tiles what they need to know.
__device__ int sum_before(Slot* board, int tile, int total)
{
    int before = 0;
    post_note(board, tile, TOTAL, total);
    for (int other = tile - 1; other >= 0; other--) {
        Note note = wait_for(board, other);
        before += note.value;
        if (note.kind == PREFIX) break;
    }
    post_note(board, tile, PREFIX, before + total);
    return before;
}

// The sum of all strips before this warp's, in this tile and all earlier ones. `own` is the count
// in the warp's own strip. The whole block must call it.
__device__ int sum_before_strip(Slot* board, int tile, int own)
{
    __shared__ int counts[WARPS], before;
    int warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) counts[warp] = own;
    __syncthreads();  // Thread 0 needs every strip's count.

    int total = 0, in_lower_strips = 0;
    for (int w = 0; w < WARPS; w++) {
        if (w == warp) in_lower_strips = total;
        total += counts[w];
    }
    if (threadIdx.x == 0) before = sum_before(board, tile, total);
    __syncthreads();  // Everyone needs `before`.
    return before + in_lower_strips;
}

// All of the above is much as in the chapter `scan`.

// Loads this lane's key of each row of its warp's strip, with LARGEST for any past the end.
__device__ void load_strip(const unsigned* in, int tile, int n, unsigned keys[ROWS])
{
    unsigned first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32;
    const unsigned* from = in + first;
    int left = n - first;
#pragma unroll
    for (int r = 0; r < ROWS; r++) keys[r] = 32 * r < left ? from[32 * r] : LARGEST;
}

__device__ bool has_zero(unsigned key, int bit) { return (key >> bit & 1) == 0; }

// How many keys of the warp's strip have a 0 in that bit. The whole warp must call it.
__device__ int zeros_in_strip(const unsigned keys[ROWS], int bit)
{
    int zeros = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) zeros += has_zero(keys[r], bit);
    return sum_warp(zeros);
}

__global__ void count_zeros(const unsigned* in, int n, int bit, int* all_zeros)
{
    unsigned keys[ROWS];
    load_strip(in, blockIdx.x, n, keys);
    int zeros = zeros_in_strip(keys, bit);
    if (threadIdx.x % 32 == 0) atomicAdd(all_zeros, zeros);
}

// The place in the output of this lane's key, which is in[index]. The whole array has `all_zeros`
// zeros, and `zeros` of them come before this row. The whole warp must call it.
__device__ int place_in_row(bool is_zero, int index, int all_zeros, int& zeros)
{
    int place = 0;
    // TODO: take a ballot, and work out the place. Then add the row's zeros to `zeros`.
    return place;
}

__global__ void move_keys(const unsigned* in, unsigned* out, int n, int bit, const int* all_zeros,
                          Slot* board, int* tickets)
{
    int tile = draw_ticket(tickets), boundary = *all_zeros;
    unsigned keys[ROWS];
    load_strip(in, tile, n, keys);
    int zeros = sum_before_strip(board, tile, zeros_in_strip(keys, bit));

    int first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        int index = first + 32 * r;
        int place = place_in_row(has_zero(keys[r], bit), index, boundary, zeros);
        if (index < n) out[place] = keys[r];
    }
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a sort.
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
    if (bit < 0 || bit > 31) {
        fprintf(stderr, "a key has the bits 0 to 31, and no bit %d\n", bit);
        exit(1);
    }
    int tiles = n / TILE + 1;
    size_t bytes = tiles * sizeof(Slot) + 2 * sizeof(int);  // Two counters follow the board.
    void* room = workspace(bytes);
    CHECK(cudaMemsetAsync(room, 0, bytes));

    Slot* board = (Slot*)room;
    int *tickets = (int*)(board + tiles), *all_zeros = tickets + 1;
    count_zeros<<<tiles, BLOCK>>>(in, n, bit, all_zeros);
    move_keys<<<tiles, BLOCK>>>(in, out, n, bit, all_zeros, board, tickets);
    CHECK(cudaGetLastError());
}
