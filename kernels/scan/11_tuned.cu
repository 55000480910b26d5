// Scan a whole array in one pass, with large tiles. Each warp holds a strip of many rows.
//
// The arrays start on a 16-byte boundary.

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
constexpr int ROWS = 24;        // The rows in a warp's strip.
constexpr int BLOCKS_EACH = 2;  // The blocks that should fit on a multiprocessor.
constexpr int ROW = 4 * 32, STRIP = ROWS * ROW, TILE = WARPS * STRIP;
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

// The four values from in[first] on, with 0 for any past the end.
__device__ int4 load_quad(const int* in, unsigned first, int n)
{
    if (first + 4 <= n) return *reinterpret_cast<const int4*>(in + first);
    auto value = [&](unsigned i) { return i < n ? in[i] : 0; };
    return {value(first), value(first + 1), value(first + 2), 0};
}

// Stores them from out[first] on, but not past the end.
__device__ void store_quad(int* out, unsigned first, int n, int4 quad)
{
    if (first + 4 <= n) {
        *reinterpret_cast<int4*>(out + first) = quad;
        return;
    }
    if (first < n) out[first] = quad.x;
    if (first + 1 < n) out[first + 1] = quad.y;
    if (first + 2 < n) out[first + 2] = quad.z;
}

__device__ int4 plus(int4 quad, int amount)
{
    return {quad.x + amount, quad.y + amount, quad.z + amount, quad.w + amount};
}

// Scans the warp's strip in place, and returns its total in every lane. quads[r] is this lane's
// four values of row r.
__device__ int scan_strip(int4 quads[ROWS])
{
    int carry = 0;
    // TODO: scan each row with scan_warp, and add to it the carry: the sum of the rows above.
    return carry;
}

__global__ void __launch_bounds__(BLOCK, BLOCKS_EACH)
scan_once(const int* in, int* out, int n, Slot* board, int* tickets)
{
    int tile = draw_ticket(tickets);
    unsigned first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32 * 4;
    bool is_whole = tile < n / TILE;  // Only the last tile needs guards.

    int4 quads[ROWS];
    if (is_whole) {
        const int4* from = reinterpret_cast<const int4*>(in + first);
#pragma unroll
        for (int r = 0; r < ROWS; r++) quads[r] = from[32 * r];
    } else {
#pragma unroll
        for (int r = 0; r < ROWS; r++) quads[r] = load_quad(in, first + r * ROW, n);
    }

    int before = sum_before_strip(board, tile, scan_strip(quads));

    if (is_whole) {
        int4* to = reinterpret_cast<int4*>(out + first);
#pragma unroll
        for (int r = 0; r < ROWS; r++) to[32 * r] = plus(quads[r], before);
    } else {
#pragma unroll
        for (int r = 0; r < ROWS; r++) store_quad(out, first + r * ROW, n, plus(quads[r], before));
    }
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

void scan(const int* in, int* out, int n)
{
    int tiles = n / TILE + 1;
    size_t bytes = (tiles + 1) * sizeof(Slot);  // The counter of tickets follows the board.
    void* room = workspace(bytes);
    CHECK(cudaMemsetAsync(room, 0, bytes));

    Slot* board = (Slot*)room;
    scan_once<<<tiles, BLOCK>>>(in, out, n, board, (int*)(board + tiles));
    CHECK(cudaGetLastError());
}
