// A product in BF16 whose tiles are fetched by the tensor memory accelerator, the TMA.
//
// c[i][j] is the sum over p of a[i][p] * b[j][p]. a is m x k, b is n x k and c is m x n, all in the
// card's memory. n and k are multiples of 8, so that every row starts at a multiple of 16 bytes.

#include <cuda.h>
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
constexpr int SLOTS = 3;

using Row = bf16[64];
using Barrier = uint64_t;
struct Slot { Row a[TILE_M], b[TILE_N]; };
struct alignas(1024) Shared {  // The swizzle repeats after 1024 bytes.
    Slot slots[SLOTS];
    Barrier full[SLOTS];  // A phase ends when the slot has been filled.
};

// The 32-bit address by which PTX knows a place in shared memory.
__device__ unsigned address(const void* place) { return __cvta_generic_to_shared(place); }

// Where a piece of a row lies in a swizzled tile. A piece is 8 values, or 16 bytes.
__device__ bf16* piece(Row* tile, int row, int number)
{
    return tile[row] + 8 * (number ^ row % 8);
}

// Makes a barrier whose every phase needs that many arrivals.
__device__ void set_up(Barrier& barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 : : "r"(address(&barrier)), "r"(arrivals) : "memory");
}

// Arrives, and tells the barrier that this phase also needs that many bytes of copies.
__device__ void arrive_and_expect(Barrier& barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 : : "r"(address(&barrier)), "r"(bytes) : "memory");
}

// Waits until that phase has ended. The first is phase 0.
__device__ void wait_for_phase(Barrier& barrier, unsigned phase)
{
    unsigned has_ended;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "  selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_ended) : "r"(address(&barrier)), "r"(phase % 2) : "memory");
    } while (!has_ended);
}

// Lets the TMA see what this thread has written to shared memory.
__device__ void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" : : : "memory"); }

// Starts the copy of the box at (top, left) of a matrix. Its bytes are counted on `barrier`.
__device__ void start_copy(Row* tile, const CUtensorMap& map, int top, int left, Barrier& barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];"
                 : : "r"(address(tile)), "l"(&map), "r"(left), "r"(top), "r"(address(&barrier))
                 : "memory");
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
product(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
        bf16* c, int m, int n, int k)
{
    extern __shared__ Shared memory[];
    Shared& shared = memory[0];
    int warp = threadIdx.x / 32, count = (k + TILE_K - 1) / TILE_K;
    int top = blockIdx.x * TILE_M, left = blockIdx.y * TILE_N;
    int y = warp / (TILE_N / WARP_N) * WARP_M, x = warp % (TILE_N / WARP_N) * WARP_N;
    float sum[WARP_M / 16][WARP_N / 8][4] = {};

    if (threadIdx.x == 0) {
        for (int s = 0; s < SLOTS; s++) set_up(shared.full[s], 1);
        proxy_fence();
    }
    __syncthreads();  // Nobody may wait at a barrier before it is set up.

    // TODO: call add_products(sum, shared.slots[t % SLOTS], y, x) for each of the `count` pairs of
    // tiles. Pair t is the box at (top, t * TILE_K) of a and the box at (left, t * TILE_K) of b.
    // Let thread 0 fetch the pairs ahead of their use.
    // BEGIN SOLUTION
    auto fetch = [&](int t) {
        if (threadIdx.x != 0 || t >= count) return;
        int s = t % SLOTS;
        arrive_and_expect(shared.full[s], sizeof(Slot));
        start_copy(shared.slots[s].a, a, top, t * TILE_K, shared.full[s]);
        start_copy(shared.slots[s].b, b, left, t * TILE_K, shared.full[s]);
    };
    for (int t = 0; t < SLOTS; t++) fetch(t);
    for (int t = 0; t < count; t++) {
        wait_for_phase(shared.full[t % SLOTS], t / SLOTS);
        add_products(sum, shared.slots[t % SLOTS], y, x);
        __syncthreads();  // Everyone must have finished with the slot before it is refilled.
        fetch(t + SLOTS);
    }
    // END SOLUTION

#pragma unroll
    for (int i = 0; i < WARP_M / 16; i++) store_sums(sum[i], c, m, n, top + y + 16 * i, left + x);
}

// Describes a matrix to the TMA, for copies of swizzled boxes of `box_rows` x 64 values.
static CUtensorMap make_map(const bf16* matrix, int rows, int columns, int box_rows)
{
    static decltype(&cuTensorMapEncodeTiled) encode = nullptr;  // It is a function of the driver.
    if (encode == nullptr)
        CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000,
                                               cudaEnableDefault));
    CUtensorMap map;
    cuuint64_t sizes[] = {cuuint64_t(columns), cuuint64_t(rows)};
    cuuint64_t strides[] = {columns * sizeof(bf16)};
    cuuint32_t box[] = {64, cuuint32_t(box_rows)}, steps[] = {1, 1};
    CUresult result = encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, (void*)matrix, sizes,
                             strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    require(result == CUDA_SUCCESS, "the driver refused a tensor map");
    return map;
}

void multiply(const bf16* a, const bf16* b, bf16* c, int m, int n, int k)
{
    require(m > 0 && n > 0 && k > 0, "m, n and k must be at least 1");
    require(n % 8 == 0 && k % 8 == 0, "n and k must be multiples of 8");
    int bytes = sizeof(Shared);
    CHECK(cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    dim3 grid((m + TILE_M - 1) / TILE_M, (n + TILE_N - 1) / TILE_N);
    CUtensorMap a_map = make_map(a, m, k, TILE_M), b_map = make_map(b, n, k, TILE_N);
    product<<<grid, BLOCK, bytes>>>(a_map, b_map, c, m, n, k);
    CHECK(cudaGetLastError());
}
