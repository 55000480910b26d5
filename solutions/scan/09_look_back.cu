// Scan a whole array in one pass. A tile adds up earlier tiles' totals, and waits for no chain.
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

constexpr int WARPS = 32, BLOCK = 32 * WARPS;
constexpr int TILE = 4 * BLOCK;
constexpr unsigned ALL_LANES = 0xffffffff;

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

// The sum of this thread's value and those of all lower threads. The whole block must call it.
__device__ int scan_block(int value)
{
    __shared__ int totals[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    value = scan_warp(value);
    if (lane == 31) totals[warp] = value;
    __syncthreads();  // Warp 0 needs every warp's total.

    if (warp == 0) totals[lane] = scan_warp(totals[lane]);
    __syncthreads();  // The other warps need what warp 0 made of them.

    if (warp > 0) value += totals[warp - 1];
    return value;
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

// Scans the block's TILE values, of which each thread holds four. The whole block must call it.
__device__ int4 scan_tile(int4 quad)
{
    quad.y += quad.x;
    quad.z += quad.y;
    quad.w += quad.z;
    quad = plus(quad, scan_block(quad.w) - quad.w);
    return quad;
}

// The board has a slot for each tile's note. A note is one word of 8 bytes, so its kind and its
// value arrive together.
typedef volatile unsigned long long Slot;
enum Kind {
    NOTHING,
    TOTAL,   // The value is the sum of this tile alone.
    PREFIX,  // The value is the sum of this tile and all earlier ones.
};
struct Note { Kind kind; int value; };

__device__ Note unpack(unsigned long long word) { return {Kind(word >> 32), int(word)}; }

__device__ unsigned long long pack(Kind kind, int value)
{
    return (unsigned long long)kind << 32 | (unsigned)value;
}

__device__ Note read_note(Slot* board, int tile)
{
    Note note = unpack(board[tile]);
    // On a card any note may change at any moment. To make sure that one does, tile 1's PREFIX
    // appears just after someone has read its TOTAL.
    if (tile == 1 && note.kind == TOTAL) {
        Note first = unpack(board[0]);
        if (first.kind != NOTHING)
            atomicExch((unsigned long long*)&board[1], pack(PREFIX, first.value + note.value));
    }
    return note;
}

__device__ void post_note(Slot* board, int tile, Kind kind, int value)
{
    // On a card any tile may be late. To make sure that one is, tile 2 dawdles.
    for (int i = 0; i < 8 && tile == 2 && read_note(board, tile).kind == NOTHING; i++) {}
    // And the tiles 8 to 51 are so late with their PREFIX that it never comes. Tile 1's is left
    // to read_note.
    if (kind == PREFIX && (tile == 1 || (tile >= 8 && tile <= 51))) return;
    board[tile] = pack(kind, value);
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

// Returns the sum of all tiles before this one, and tells later tiles what they need to know.
// `total` is the sum of this tile. One thread of the block calls it.
__device__ int sum_before(Slot* board, int tile, int total)
{
    int before = 0;
    // TODO: post this tile's TOTAL. Walk back over the earlier tiles and add up their notes,
    // up to the first PREFIX. Then post this tile's PREFIX.
    // BEGIN SOLUTION
    post_note(board, tile, TOTAL, total);
    for (int other = tile - 1; other >= 0; other--) {
        Note note = wait_for(board, other);
        before += note.value;
        if (note.kind == PREFIX) break;
    }
    post_note(board, tile, PREFIX, before + total);
    // END SOLUTION
    return before;
}

__global__ void scan_once(const int* in, int* out, int n, Slot* board, int* tickets)
{
    __shared__ int before;
    int tile = draw_ticket(tickets);
    unsigned first = tile * TILE + 4 * threadIdx.x;
    int4 quad = scan_tile(load_quad(in, first, n));

    // The last thread's last value is the tile's total.
    if (threadIdx.x == BLOCK - 1) before = sum_before(board, tile, quad.w);
    __syncthreads();  // Everyone needs `before`.

    store_quad(out, first, n, plus(quad, before));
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
