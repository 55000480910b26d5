// Keep the odd values of an array, in their order and with no gaps.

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
constexpr int ROWS = 32;        // The rows in a warp's strip. Here a row has 32 values.
constexpr int BLOCKS_EACH = 5;  // The blocks that should fit on a multiprocessor.
constexpr int STRIP = ROWS * 32, TILE = WARPS * STRIP;
constexpr unsigned ALL_LANES = 0xffffffff;

// The sum of the warp's 32 values, in every lane.
__device__ int sum_warp(int value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The sum of this lane's value and those of all lower lanes. The whole warp must call it.
__device__ int scan_warp(int value)
{
    int lane = threadIdx.x % 32;
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane >= distance) value += lower;
    }
    return value;
}

// The board has a slot for each tile's note. A note is one word of 8 bytes, so its kind and its
// value arrive together. Each slot has a cache line of 128 bytes to itself, so that a post does
// not queue behind the reads of other slots.
struct alignas(128) Slot { volatile unsigned long long word; };
enum Kind {
    NOTHING,
    TOTAL,   // The value is the sum of this tile alone.
    PREFIX,  // The value is the sum of this tile and all earlier ones.
};
struct Note { Kind kind; int value; };

__device__ Note read_note(Slot* board, int tile)
{
    unsigned long long word = board[tile].word;
    return {Kind(word >> 32), int(word)};
}

__device__ void post_note(Slot* board, int tile, Kind kind, int value)
{
    board[tile].word = (unsigned long long)kind << 32 | (unsigned)value;
}

// Gives the block its tile. Tiles go out in the order in which the blocks start.
__device__ int draw_ticket(int* tickets)
{
    __shared__ int ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    return ticket;
}

// The first note of that tile that says anything.
__device__ Note wait_for(Slot* board, int tile)
{
    Note note = read_note(board, tile);
    while (note.kind == NOTHING) note = read_note(board, tile);
    return note;
}

// The sum of all tiles before this one, in every lane. One whole warp calls it.
__device__ int look_back(Slot* board, int tile)
{
    int lane = threadIdx.x % 32, before = 0;
    for (int nearest = tile - 1; nearest >= 0; nearest -= 32) {
        Note note = {TOTAL, 0};  // For a lane that would look before tile 0.
        if (nearest - lane >= 0) note = wait_for(board, nearest - lane);

        unsigned prefixes = __ballot_sync(ALL_LANES, note.kind == PREFIX);
        bool counts = prefixes == 0 || lane < __ffs(prefixes);
        before += sum_warp(counts ? note.value : 0);
        if (prefixes != 0) break;
    }
    return before;
}

// The sum of all strips before this warp's, in this tile and all earlier ones. `total` is the sum
// of the warp's own strip. The whole block must call it.
__device__ int sum_before_strip(Slot* board, int tile, int total)
{
    __shared__ int sums[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    if (lane == 0) sums[warp] = total;
    __syncthreads();  // Warp 0 needs every strip's total.

    if (warp == 0) {
        int own = lane < WARPS ? sums[lane] : 0;
        int so_far = scan_warp(own);  // In lane 31, this is the tile's total.
        if (lane == 31) post_note(board, tile, TOTAL, so_far);
        int before = look_back(board, tile);
        if (lane == 31) post_note(board, tile, PREFIX, before + so_far);
        if (lane < WARPS) sums[lane] = before + so_far - own;
    }
    __syncthreads();  // The other warps need what warp 0 has found.
    return sums[warp];
}

__device__ bool is_odd(int value) { return value & 1; }

// Stores the value of each lane that keeps its own at to[0], to[1] and so on, in the lanes' order.
// Returns how many those are, in every lane. The whole warp must call it.
__device__ int pack_row(int value, bool keeps, int* to)
{
    int kept = 0;
    // TODO: take a ballot. A lane's place is the number of lower lanes that keep their value.
    return kept;
}

__global__ void __launch_bounds__(BLOCK, BLOCKS_EACH)
keep_odd(const int* in, int* out, int* count, int n, Slot* board, int* tickets)
{
    int tile = draw_ticket(tickets);
    unsigned first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32;
    bool is_whole = tile < n / TILE;  // Only the last tile needs guards.

    int values[ROWS];
    const int* from = in + first;
    if (is_whole) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) values[r] = from[32 * r];
    } else {  // The zeros past the end are even, and so are not kept.
#pragma unroll
        for (int r = 0; r < ROWS; r++) values[r] = first + 32 * r < n ? from[32 * r] : 0;
    }

    int own = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) own += is_odd(values[r]);
    int place = sum_before_strip(board, tile, sum_warp(own));

#pragma unroll
    for (int r = 0; r < ROWS; r++) place += pack_row(values[r], is_odd(values[r]), out + place);
    if (!is_whole && threadIdx.x == BLOCK - 1) *count = place;
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a scan.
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

void compact(const int* in, int* out, int* count, int n)
{
    int tiles = n / TILE + 1;
    size_t bytes = (tiles + 1) * sizeof(Slot);  // The counter of tickets follows the board.
    void* room = workspace(bytes);
    CHECK(cudaMemsetAsync(room, 0, bytes));

    Slot* board = (Slot*)room;
    keep_odd<<<tiles, BLOCK>>>(in, out, count, n, board, (int*)(board + tiles));
    CHECK(cudaGetLastError());
}
