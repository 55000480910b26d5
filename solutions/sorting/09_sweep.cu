// A radix sort with one sweep over the keys for each of their four digits.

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

constexpr int PASSES = 4, DIGITS = 256;
constexpr int BLOCK = DIGITS, WARPS = BLOCK / 32;  // A block has one thread for each digit.
constexpr int ROWS = 36, STRIP = ROWS * 32, TILE = WARPS * STRIP;
constexpr unsigned ALL_LANES = 0xffffffff, LARGEST = 0xffffffff;

// Pass 0 sorts by the lowest 8 bits of a key, and pass 3 by the highest.
__device__ int digit_of(unsigned key, int pass) { return key >> 8 * pass & 255; }

// The sum of all lower threads' values, without this thread's own. The whole block must call it.
__device__ int sum_lower_threads(int value)
{
    __shared__ int totals[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, so_far = value;
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(ALL_LANES, so_far, distance);
        if (lane >= distance) so_far += lower;
    }
    if (lane == 31) totals[warp] = so_far;
    __syncthreads();  // A warp needs the totals of all lower warps.

    for (int w = 0; w < warp; w++) so_far += totals[w];
    return so_far - value;
}

// Loads this lane's key of each row of its warp's strip, with LARGEST for any past the end.
__device__ void load_strip(const unsigned* in, int tile, int n, unsigned keys[ROWS])
{
    unsigned first = tile * TILE + threadIdx.x / 32 * STRIP + threadIdx.x % 32;
    const unsigned* from = in + first;
    int left = n - first;
#pragma unroll
    for (int r = 0; r < ROWS; r++) keys[r] = 32 * r < left ? from[32 * r] : LARGEST;
}

// Adds one tile's keys to four histograms: counts[pass * DIGITS + d] is for digit d in that pass.
__global__ void count_digits(const unsigned* in, int n, int* counts)
{
    __shared__ int own[PASSES][DIGITS];
    unsigned keys[ROWS];
    load_strip(in, blockIdx.x, n, keys);

    for (int pass = 0; pass < PASSES; pass++) own[pass][threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        for (int pass = 0; pass < PASSES; pass++) atomicAdd(&own[pass][digit_of(keys[r], pass)], 1);
    __syncthreads();
    for (int pass = 0; pass < PASSES; pass++)
        atomicAdd(&counts[pass * DIGITS + threadIdx.x], own[pass][threadIdx.x]);
}

// Replaces each count with the number of keys whose digit is smaller. Each pass has one block.
__global__ void scan_counts(int* counts)
{
    int i = blockIdx.x * DIGITS + threadIdx.x;
    counts[i] = sum_lower_threads(counts[i]);
}

// The lanes that have the same digit as this one, itself included. The whole warp must call it.
__device__ unsigned find_peers(int digit)
{
    unsigned others = 0;  // The lanes whose digit is known to differ from this lane's.
#pragma unroll
    for (int bit = 0; bit < 8; bit++) {
        bool is_zero = (digit & 1 << bit) == 0;
        unsigned zeros = __ballot_sync(ALL_LANES, is_zero);
        others |= is_zero ? ~zeros : zeros;
    }
    return ~others;
}

// next[d] is the next free place for digit d. This gives each lane a place for its digit, in the
// lanes' order, and moves `next` on past them. The whole warp must call it.
__device__ int take_place(int digit, int* next)
{
    int lane = threadIdx.x % 32, place = 0;
    unsigned peers = find_peers(digit);
    place = next[digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();  // All peers must have read it before it changes.
    if (peers >> lane == 1) next[digit] = place + 1;  // The highest peer took the last place.
    __syncwarp();  // The next row must find the new value.
    return place;
}

// The board has a slot for each tile and digit. A note's kind is its upper half.
typedef volatile unsigned long long Slot;
enum Kind { NOTHING, TOTAL, PREFIX };

__device__ void post_note(Slot* board, int tile, int digit, Kind kind, int value)
{
    // On a card any tile may be late. To make sure that one is, the PREFIX of tile 2 never comes.
    if (kind == PREFIX && tile == 2) return;
    board[tile * DIGITS + digit] = (unsigned long long)kind << 32 | (unsigned)value;
}

// The number of keys with that digit in all tiles before this one.
__device__ int look_back(Slot* board, int tile, int digit)
{
    int before = 0;
    for (int other = tile - 1; other >= 0; other--) {
        unsigned long long note = 0;
        while (note >> 32 == NOTHING) note = board[other * DIGITS + digit];
        before += int(note);
        if (note >> 32 == PREFIX) break;
    }
    return before;
}

// Gives the block its tile. Tiles go out in the order in which the blocks start.
__device__ int draw_ticket(int* tickets)
{
    __shared__ int ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    return ticket;
}

// All of the above is from the earlier stages, and from the chapter `scan`.

// At first, next[w][d] is the number of keys with digit d in warp w's strip. This replaces it with
// the place in the output of the first such key. The whole block must call it.
__device__ void find_places(int next[WARPS][DIGITS], const int* starts, Slot* board, int tile)
{
    // TODO: see to one digit in each thread. Post its TOTAL, look back, and post its PREFIX. Then
    // hand out its places to the warps.
    // BEGIN SOLUTION
    int digit = threadIdx.x, total = 0;
    for (int w = 0; w < WARPS; w++) total += next[w][digit];

    post_note(board, tile, digit, TOTAL, total);
    int before = look_back(board, tile, digit);
    post_note(board, tile, digit, PREFIX, before + total);

    int place = starts[digit] + before;
    for (int w = 0; w < WARPS; w++) {
        int count = next[w][digit];
        next[w][digit] = place;
        place += count;
    }
    // END SOLUTION
}

// Sorts by one digit. Keys with the same digit stay in their order.
__global__ void sweep(const unsigned* in, unsigned* out, int n, int pass, const int* starts,
                      Slot* board, int* tickets)
{
    __shared__ int next[WARPS][DIGITS];
    for (int w = 0; w < WARPS; w++) next[w][threadIdx.x] = 0;
    int tile = draw_ticket(tickets), warp = threadIdx.x / 32;  // Its barrier serves `next` too.

    unsigned keys[ROWS];
    load_strip(in, tile, n, keys);
#pragma unroll
    for (int r = 0; r < ROWS; r++) atomicAdd(&next[warp][digit_of(keys[r], pass)], 1);
    __syncthreads();  // A digit's thread needs every warp's count.

    find_places(next, starts, board, tile);
    __syncthreads();  // A warp needs every digit's place.

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        unsigned place = take_place(digit_of(keys[r], pass), next[warp]);
        if (place < n) out[place] = keys[r];  // The keys that fill up the last tile come last.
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

void sort(const unsigned* in, unsigned* out, int n)
{
    // The room holds a board and a counter of tickets, the starts, and a second array of keys.
    int tiles = n / TILE + 1;
    size_t board_bytes = (tiles * DIGITS + 16) * sizeof(Slot);  // 16 keeps the keys aligned.
    void* room = workspace(board_bytes + PASSES * DIGITS * sizeof(int) + n * sizeof(unsigned));
    Slot* board = (Slot*)room;
    int *tickets = (int*)(board + tiles * DIGITS), *starts = (int*)((char*)room + board_bytes);
    unsigned* spare = (unsigned*)(starts + PASSES * DIGITS);

    CHECK(cudaMemsetAsync(starts, 0, PASSES * DIGITS * sizeof(int)));
    count_digits<<<tiles, BLOCK>>>(in, n, starts);
    scan_counts<<<PASSES, DIGITS>>>(starts);
    for (int pass = 0; pass < PASSES; pass++) {
        unsigned* to = pass % 2 == 0 ? spare : out;
        CHECK(cudaMemsetAsync(room, 0, board_bytes));
        sweep<<<tiles, BLOCK>>>(in, to, n, pass, starts + pass * DIGITS, board, tickets);
        in = to;
    }
    CHECK(cudaGetLastError());
}
