// A product in BF16 on tensor cores, whose fragments are loaded by `ldmatrix`.
//
// c[i][j] is the sum over p of a[i][p] * b[j][p]. a is m x k, b is n x k and c is m x n, all in the
// card's memory. n and k are multiples of 8, so that every row starts at a multiple of 16 bytes.

#include <cuda_bf16.h>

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

static void require(bool is_true, const char* rule)
{
    if (is_true) return;
    fprintf(stderr, "%s\n", rule);
    exit(1);
}

using bf16 = __nv_bfloat16;

constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 64;  // a block's share of the work
constexpr int WARP_M = 64, WARP_N = 64;                 // a warp's share of c
constexpr int BLOCK = (TILE_M / WARP_M) * (TILE_N / WARP_N) * 32;
constexpr int SLOTS = 2;

using Row = bf16[TILE_K + 8];  // The padding puts the next row's pieces in other banks.
struct Slot { Row a[TILE_M], b[TILE_N]; };
struct alignas(128) Shared { Slot slots[SLOTS]; };

// The 32-bit address by which PTX knows a place in shared memory.
__device__ unsigned address(const void* place) { return __cvta_generic_to_shared(place); }

// Where a piece of a row lies in a tile. A piece is 8 values, or 16 bytes.
__device__ bf16* piece(Row* tile, int row, int number)
{
    return tile[row] + 8 * number;
}

// Starts this thread's share of the copy of 128 x 64 values, from (top, left) of a matrix. What
// lies past the matrix's edge arrives as zeros.
__device__ void start_copy(Row* tile, const bf16* matrix, int rows, int k, int top, int left)
{
    int number = threadIdx.x % 8, column = left + 8 * number;
#pragma unroll
    for (int i = 0; i < 128; i += BLOCK / 8) {
        int row = i + threadIdx.x / 8;
        bool is_inside = top + row < rows && column < k;
        const bf16* from = is_inside ? matrix + size_t(top + row) * k + column : matrix;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     : : "r"(address(piece(tile, row, number))), "l"(from), "r"(is_inside ? 16 : 0)
                     : "memory");
    }
}

// Makes a group of the copies that this thread has started since the last group, if any or none.
__device__ void commit_group() { asm volatile("cp.async.commit_group;" : : : "memory"); }

// Waits until all of this thread's groups have arrived, except for the latest PENDING.
template <int PENDING> __device__ void wait_for_groups()
{
    asm volatile("cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
}

// The warp loads a square of 16 x 16 values, as four quarters. Lanes 0 to 7 name the rows of the
// quarter that goes to to[0], lanes 8 to 15 those for to[1], and so on.
__device__ void load_square(unsigned (&to)[4], const bf16* row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address(row)) : "memory");
}

// The warp adds to 16 x 8 sums the products of 16 rows of a and 8 rows of b, over 16 columns.
// a's quarters are top left, bottom left, top right and bottom right.
__device__ void mma(float (&d)[4], const unsigned (&a)[4], unsigned b_left, unsigned b_right)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_left), "r"(b_right));
}

// Adds a slot's products to the warp's sums. sum[i][j] belongs to the 16 rows of slot.a from
// y + 16 i on, and the 8 rows of slot.b from x + 8 j on.
__device__ void add_products(float (&sum)[WARP_M / 16][WARP_N / 8][4], Slot& slot, int y, int x)
{
    // TODO: for each 16 values along k, load the squares of a and b, and multiply them.
    // BEGIN SOLUTION
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int step = 0; step < TILE_K / 16; step++) {
        // Lanes 0 to 15 name the left pieces of 16 rows, and lanes 16 to 31 the right ones.
        int row = lane % 16, number = 2 * step + lane / 16;
        unsigned a[WARP_M / 16][4], b[WARP_N / 16][4];
        for (int i = 0; i < WARP_M / 16; i++)
            load_square(a[i], piece(slot.a, y + 16 * i + row, number));
        for (int j = 0; j < WARP_N / 16; j++)
            load_square(b[j], piece(slot.b, x + 16 * j + row, number));

#pragma unroll
        for (int i = 0; i < WARP_M / 16; i++)
#pragma unroll
            for (int j = 0; j < WARP_N / 16; j++) {
                mma(sum[i][2 * j], a[i], b[j][0], b[j][2]);
                mma(sum[i][2 * j + 1], a[i], b[j][1], b[j][3]);
            }
    }
    // END SOLUTION
}

// Two floats as two BF16 values in one word.
__device__ unsigned pack(float first, float second)
{
    unsigned word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
}

// Stores 16 rows of the warp's sums at (top, left) of c. Of each 16 x 8 sums, a lane holds two
// neighbours in one row and the two 8 rows below them.
__device__ void store_sums(float (&sum)[WARP_N / 8][4], bf16* c, int m, int n, int top, int left)
{
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int j = 0; j < WARP_N / 8; j++)
        for (int h = 0; h < 2; h++) {
            int row = top + 8 * h + lane / 4, column = left + 8 * j + lane % 4 * 2;
            if (row < m && column < n)
                *(unsigned*)&c[size_t(row) * n + column] = pack(sum[j][2 * h], sum[j][2 * h + 1]);
        }
}

__global__ void __launch_bounds__(BLOCK, 2)
product(const bf16* a, const bf16* b, bf16* c, int m, int n, int k)
{
    extern __shared__ Shared memory[];
    Shared& shared = memory[0];
    int warp = threadIdx.x / 32, count = (k + TILE_K - 1) / TILE_K;
    int top = blockIdx.x * TILE_M, left = blockIdx.y * TILE_N;
    int y = warp / (TILE_N / WARP_N) * WARP_M, x = warp % (TILE_N / WARP_N) * WARP_N;
    float sum[WARP_M / 16][WARP_N / 8][4] = {};

    auto fetch = [&](int t) {
        if (t < count) {
            start_copy(shared.slots[t % SLOTS].a, a, m, k, top, t * TILE_K);
            start_copy(shared.slots[t % SLOTS].b, b, n, k, left, t * TILE_K);
        }
        commit_group();
    };
    for (int t = 0; t < SLOTS - 1; t++) fetch(t);
    for (int t = 0; t < count; t++) {
        wait_for_groups<SLOTS - 2>();
        // Every thread's share of pair t has arrived. And everyone has finished with pair t - 1,
        // whose slot is the next to be refilled.
        __syncthreads();
        fetch(t + SLOTS - 1);
        add_products(sum, shared.slots[t % SLOTS], y, x);
    }

#pragma unroll
    for (int i = 0; i < WARP_M / 16; i++) store_sums(sum[i], c, m, n, top + y + 16 * i, left + x);
}

void multiply(const bf16* a, const bf16* b, bf16* c, int m, int n, int k)
{
    require(m > 0 && n > 0 && k > 0, "m, n and k must be at least 1");
    require(n % 8 == 0 && k % 8 == 0, "n and k must be multiples of 8");
    int bytes = sizeof(Shared);
    CHECK(cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    dim3 grid((m + TILE_M - 1) / TILE_M, (n + TILE_N - 1) / TILE_N);
    product<<<grid, BLOCK, bytes>>>(a, b, c, m, n, k);
    CHECK(cudaGetLastError());
}
