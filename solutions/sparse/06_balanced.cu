// Multiply a sparse matrix by the vector x, with the same amount of work for every block.
//
// The work is a path of rows + entries steps: one for each entry, and one for the end of each row.
// The number of steps must be below 2^31 - 2^16.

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

constexpr int BLOCK = 256, TILE = 4 * BLOCK;

// Row r has the entries from starts[r] up to, but not including, starts[r + 1]. Entry i is in the
// column indices[i], and has the value values[i].
struct Matrix {
    const int* starts;
    const int* indices;
    const float* values;
    int rows, entries;
};

// The entries from `begin` up to, but not including, `end`.
struct Span { int begin, end; };

// A place on the path. So many rows have ended before it, and so many entries come before it.
struct Cut { int row, entry; };

// The place that the path reaches after so many steps, from 0 to rows + entries.
__device__ Cut find_cut(Matrix a, int steps)
{
    int row = 0;
    // TODO: find the last row, from 0 to a.rows, for which a.starts[row] + row <= steps.
    // BEGIN SOLUTION
    int highest = a.rows;
    while (row < highest) {
        int middle = highest - (highest - row) / 2;  // It rounds up, so that `row` can move.
        if (a.starts[middle] + middle <= steps) row = middle;
        else highest = middle - 1;
    }
    // END SOLUTION
    return {row, steps - row};
}

// Tile t reaches from cuts[t] to cuts[t + 1].
__global__ void cut_path(Matrix a, Cut* cuts, int tiles, float* y)
{
    int tile = blockIdx.x * BLOCK + threadIdx.x;
    if (tile > tiles) return;
    Cut cut = find_cut(a, min(tile * TILE, a.rows + a.entries));
    cuts[tile] = cut;
    if (cut.row < a.rows) y[cut.row] = 0;  // The tiles on both sides will add to it.
}

// Stores the product of entry i in products[i - tile.begin], for all the entries of the tile. The
// whole block must call it.
__device__ void load_products(Matrix a, const float* x, Span tile, float* products)
{
    for (int i = tile.begin + threadIdx.x; i < tile.end; i += BLOCK)
        products[i - tile.begin] = a.values[i] * x[a.indices[i]];
}

// The sum of the products of those entries that are both in the row and in the tile.
__device__ float sum_part(const float* products, Span tile, Span row)
{
    float sum = 0;
    int end = min(row.end, tile.end);
    for (int i = max(row.begin, tile.begin); i < end; i++) sum += products[i - tile.begin];
    return sum;
}

__global__ void multiply_tiles(Matrix a, const Cut* cuts, const float* x, float* y)
{
    __shared__ float products[TILE];
    Cut from = cuts[blockIdx.x], to = cuts[blockIdx.x + 1];
    Span tile = {from.entry, to.entry};
    load_products(a, x, tile, products);
    __syncthreads();  // A thread adds up what others have loaded.

    int last_row = min(to.row, a.rows - 1);
    for (int row = from.row + threadIdx.x; row <= last_row; row += BLOCK) {
        float sum = sum_part(products, tile, {a.starts[row], a.starts[row + 1]});
        // TODO: put the sum into y[row]. Other tiles have parts of the rows that are cut.
        // BEGIN SOLUTION
        if (row == from.row || row == to.row) atomicAdd(&y[row], sum);
        else y[row] = sum;
        // END SOLUTION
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

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    Matrix a = {starts, indices, values, rows, entries};
    int tiles = (rows + entries) / TILE + 1;
    Cut* cuts = (Cut*)workspace((tiles + 1) * sizeof(Cut));
    cut_path<<<tiles / BLOCK + 1, BLOCK>>>(a, cuts, tiles, y);
    multiply_tiles<<<tiles, BLOCK>>>(a, cuts, x, y);
    CHECK(cudaGetLastError());
}
