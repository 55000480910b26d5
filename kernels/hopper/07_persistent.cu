// A product in BF16 by blocks that stay on the card, and work through many tiles each.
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

constexpr int TILE_M = 128, TILE_N = 256, TILE_K = 64;  // a block's share of the work
constexpr int CONSUMERS = 8;                            // warps, for 16 rows each
constexpr int BLOCK = 32 * (CONSUMERS + 1);             // The last warp is the producer.
constexpr int SLOTS = 4;
constexpr int CLUSTER = 2;              // blocks, whose tiles of c lie one above the other
constexpr int PART = TILE_N / CLUSTER;  // the rows of b that each of them fetches
constexpr int BAND = 16;                // rows of tiles that are worked through together

using Row = bf16[64];
using Barrier = uint64_t;
struct Slot { Row a[TILE_M], b[TILE_N]; };
struct alignas(1024) Shared {  // The swizzle repeats after 1024 bytes.
    Slot slots[SLOTS];
    Barrier full[SLOTS];   // A phase ends when the slot has been filled.
    Barrier empty[SLOTS];  // A phase ends when the slot has been used.
};

// The 32-bit address by which PTX knows a place in shared memory.
__device__ unsigned address(const void* place) { return __cvta_generic_to_shared(place); }

// The shuffle shows the compiler that all lanes get the same number, and so branch alike.
__device__ int warp_number() { return __shfl_sync(0xffffffff, threadIdx.x / 32, 0); }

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

// Arrives at this barrier's twin in the cluster's block of that rank, which may be this block.
__device__ void arrive_in(int rank, Barrier& barrier)
{
    asm volatile("{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
                 "  mbarrier.arrive.shared::cluster.b64 _, [twin]; }"
                 : : "r"(address(&barrier)), "r"(rank) : "memory");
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

// Like __syncthreads(), for all threads of the cluster.
__device__ void sync_cluster()
{
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" : : : "memory");
}

// Starts the copy of the box at (top, left) of a matrix. Its bytes are counted on `barrier`.
__device__ void start_copy(Row* tile, const CUtensorMap& map, int top, int left, Barrier& barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];"
                 : : "r"(address(tile)), "l"(&map), "r"(left), "r"(top), "r"(address(&barrier))
                 : "memory");
}

// The same, into this tile in every block of the cluster. Each block's barrier counts the bytes.
__device__ void multicast(Row* tile, const CUtensorMap& map, int top, int left, Barrier& barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;"
                 : : "r"(address(tile)), "l"(&map), "r"(left), "r"(top), "r"(address(&barrier)),
                     "h"(short((1 << CLUSTER) - 1))
                 : "memory");
}

// Tells `wgmma` of the rows of a swizzled tile from `rows` on, at their 16 values from `column` on.
__device__ uint64_t describe(const Row* rows, int column)
{
    uint64_t start = address(rows) / 16 % 16384 + column / 8, stride = 8 * sizeof(Row) / 16;
    return start | stride << 32 | 1ull << 62;  // Bit 62 says that rows of 128 bytes are swizzled.
}

// An `asm` statement must name each of its registers.
#define SUMS_4(j) "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])
#define SUMS_16(j) SUMS_4(j), SUMS_4(j + 1), SUMS_4(j + 2), SUMS_4(j + 3)
#define SUMS_64(j) SUMS_16(j), SUMS_16(j + 4), SUMS_16(j + 8), SUMS_16(j + 12)

// The warpgroup starts to add to 64 x 256 sums the products of 64 rows of a and 256 rows of b.
__device__ void wgmma(float (&d)[32][4], uint64_t a, uint64_t b)
{
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
        "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
        "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, "
        "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, "
        "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, "
        "%104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, "
        "%118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, "
        "%128, %129, 1, 1, 1, 0, 0;"
        : SUMS_64(0), SUMS_64(16) : "l"(a), "l"(b) : "memory");
}

// A batch of `wgmma`s stands between these two.
__device__ void begin_batch() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
__device__ void commit_batch() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

// Waits for all batches except the latest PENDING. It names the sums that are then ready, so that
// the compiler moves no use of them before the wait.
template <int PENDING> __device__ void wait_for_batches(float (&d)[32][4])
{
    asm volatile("wgmma.wait_group.sync.aligned %128;" : SUMS_64(0), SUMS_64(16)
                 : "n"(PENDING) : "memory");
}

// Adds a slot's products to the warpgroup's sums. They belong to the 64 rows of slot.a from y on,
// and all rows of slot.b. When it returns, this warp has finished with the slot.
__device__ void add_products(float (&sum)[TILE_N / 8][4], const Slot& slot, int y)
{
    begin_batch();
#pragma unroll
    for (int column = 0; column < TILE_K; column += 16)
        wgmma(sum, describe(slot.a + y, column), describe(slot.b, column));
    commit_batch();
    wait_for_batches<0>(sum);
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
__device__ void store_sums(float (&sum)[TILE_N / 8][4], bf16* c, int m, int n, int top, int left)
{
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int j = 0; j < TILE_N / 8; j++)
        for (int h = 0; h < 2; h++) {
            int row = top + 8 * h + lane / 4, column = left + 8 * j + lane % 4 * 2;
            if (row < m && column < n)
                *(unsigned*)&c[size_t(row) * n + column] = pack(sum[j][2 * h], sum[j][2 * h + 1]);
        }
}

// Fills the slots with the `count` pairs of tiles for (top, left) of c. One thread calls it.
// `before` is the number of pairs that have gone through the slots before these.
__device__ void produce(Shared& shared, const CUtensorMap& a, const CUtensorMap& b,
                        int top, int left, int count, unsigned before)
{
    int rank = blockIdx.x % CLUSTER;
    for (int t = 0; t < count; t++) {
        unsigned s = (before + t) % SLOTS, lap = (before + t) / SLOTS;
        if (lap > 0) wait_for_phase(shared.empty[s], lap - 1);
        arrive_and_expect(shared.full[s], sizeof(Slot));
        start_copy(shared.slots[s].a, a, top, t * TILE_K, shared.full[s]);
        multicast(shared.slots[s].b + rank * PART, b, left + rank * PART, t * TILE_K,
                  shared.full[s]);
    }
}

// Adds up the products of `count` pairs of tiles. All consumers call it.
__device__ void consume(Shared& shared, float (&sum)[TILE_N / 8][4], int count, unsigned before)
{
    int warp = warp_number(), lane = threadIdx.x % 32;
    for (int t = 0; t < count; t++) {
        unsigned s = (before + t) % SLOTS, lap = (before + t) / SLOTS;
        wait_for_phase(shared.full[s], lap);
        add_products(sum, shared.slots[s], warp / 4 * 64);
        if (lane < CLUSTER) arrive_in(lane, shared.empty[s]);
    }
}

// The tiles of c, numbered so that those under way at one time share many rows of a and b. Tiles 2i
// and 2i + 1 lie one above the other, so the last row of tiles may lie past the edge of c.
struct Tiles {
    int down, across, count;

    __host__ __device__ Tiles(int m, int n)
        : down((m + CLUSTER * TILE_M - 1) / (CLUSTER * TILE_M) * CLUSTER),
          across((n + TILE_N - 1) / TILE_N), count(down * across) {}

    // The first row of tiles in the tile's band, and how many rows that band has.
    __device__ int first(int tile) const { return tile / (BAND * across) * BAND; }
    __device__ int height(int tile) const { return min(BAND, down - first(tile)); }

    // The tile's corner in c.
    __device__ int top(int tile) const
    {
        return (first(tile) + tile % (BAND * across) % height(tile)) * TILE_M;
    }
    __device__ int left(int tile) const { return tile % (BAND * across) / height(tile) * TILE_N; }
};

__global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(BLOCK, 1)
product(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
        bf16* c, int m, int n, int k)
{
    extern __shared__ Shared memory[];
    Shared& shared = memory[0];
    int warp = warp_number(), count = (k + TILE_K - 1) / TILE_K;
    Tiles tiles(m, n);

    if (threadIdx.x == 0) {
        for (int s = 0; s < SLOTS; s++) {
            set_up(shared.full[s], 1);
            set_up(shared.empty[s], CLUSTER * CONSUMERS);
        }
        proxy_fence();
    }
    sync_cluster();  // Nobody may use a barrier, in either block, before it is set up.

    unsigned before = 0;
    if (warp < CONSUMERS) {
        // TODO: call consume and store_sums for each of this block's tiles.
    } else if (threadIdx.x % 32 == 0) {
        // TODO: call produce for the same tiles.
    }
    sync_cluster();  // The other block may still be arriving at this block's barriers.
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
    int device, multiprocessors;
    CHECK(cudaGetDevice(&device));
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
    int blocks = Tiles(m, n).count;
    // TODO: launch no more blocks than the card holds at once, in whole clusters.
    CUtensorMap a_map = make_map(a, m, k, TILE_M), b_map = make_map(b, n, k, PART);
    product<<<blocks, BLOCK, bytes>>>(a_map, b_map, c, m, n, k);
    CHECK(cudaGetLastError());
}
