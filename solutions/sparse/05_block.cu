// Multiply a sparse matrix by the vector x. A block multiplies the entries of BLOCK rows together,
// and then each thread adds up one row.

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

// Stores the product of entry i in products[i - tile.begin], for all the entries of the tile. The
// whole block must call it.
__device__ void load_products(Matrix a, const float* x, Span tile, float* products)
{
    // TODO: share out the tile's entries among the block's threads.
    // BEGIN SOLUTION
    for (int i = tile.begin + threadIdx.x; i < tile.end; i += BLOCK)
        products[i - tile.begin] = a.values[i] * x[a.indices[i]];
    // END SOLUTION
}

// The sum of the products of those entries that are both in the row and in the tile.
__device__ float sum_part(const float* products, Span tile, Span row)
{
    float sum = 0;
    // TODO: add up the part of the row that lies in the tile. There may be none.
    // BEGIN SOLUTION
    int end = min(row.end, tile.end);
    for (int i = max(row.begin, tile.begin); i < end; i++) sum += products[i - tile.begin];
    // END SOLUTION
    return sum;
}

__global__ void multiply_rows(Matrix a, const float* x, float* y)
{
    __shared__ float products[TILE];
    int first_row = blockIdx.x * BLOCK, row = first_row + threadIdx.x;
    Span all = {a.starts[first_row], a.starts[min(first_row + BLOCK, a.rows)]};
    Span own = {0, 0};  // A thread with no row stays, and helps to load.
    if (row < a.rows) own = {a.starts[row], a.starts[row + 1]};

    float sum = 0;
    for (int begin = all.begin; begin < all.end; begin += TILE) {
        Span tile = {begin, min(begin + TILE, all.end)};
        load_products(a, x, tile, products);
        __syncthreads();  // A thread adds up what others have loaded.
        sum += sum_part(products, tile, own);
        __syncthreads();  // The next tile takes this one's place.
    }
    if (row < a.rows) y[row] = sum;
}

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    Matrix a = {starts, indices, values, rows, entries};
    multiply_rows<<<rows / BLOCK + 1, BLOCK>>>(a, x, y);
    CHECK(cudaGetLastError());
}
