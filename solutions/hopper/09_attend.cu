// Attention by `wgmma`, whose weights go from the first product to the second in registers.
//
// q, k, v and out are [batch][heads][tokens][width], in the card's memory. The width is 128. If
// `causal` is not 0, a token attends only to itself and the tokens before it.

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

constexpr int WIDTH = 128, TILE = 128;       // A tile has the whole width of TILE tokens.
constexpr int CONSUMERS = 8;                 // warps, for 16 queries each
constexpr int BLOCK = 32 * (CONSUMERS + 4);  // The last warpgroup is the producer.
constexpr int SLOTS = 4, CLUSTER = 2;
constexpr float SCALE = 1.44269504f / 11.3137085f;  // log2(e) / sqrt(WIDTH)
constexpr float SLACK = 8 / SCALE;                  // A weight may be up to 2^8.
constexpr unsigned ALL_LANES = 0xffffffff;

using Row = bf16[64];
using Barrier = uint64_t;
using Sums = float[16][4];             // a thread's share of a warpgroup's 64 x 128 floats
using Fragments = unsigned[8][4];      // the same in BF16, with a fragment for each 16 columns
struct Tile { Row halves[2][TILE]; };  // A swizzled row has 64 values, so the width is cut in two.
struct alignas(1024) Shared {
    Tile slots[SLOTS];
    Barrier full[SLOTS], empty[SLOTS];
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

// A thread's way round the slots. Tiles are taken in the order in which they were put.
struct Ring {
    Shared& shared;
    unsigned turn = 0;

    // Fetches one half of a head's tile for both blocks. The other block fetches the other half.
    __device__ void put(const CUtensorMap& map, int head, int tile)
    {
        unsigned s = turn % SLOTS, lap = turn++ / SLOTS, half = blockIdx.x % CLUSTER;
        if (lap > 0) wait_for_phase(shared.empty[s], lap - 1);
        arrive_and_expect(shared.full[s], sizeof(Tile));
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     : : "r"(address(shared.slots[s].halves[half])), "l"(&map), "r"(64 * half),
                         "r"(tile * TILE), "r"(head), "r"(address(&shared.full[s])), "h"(short(3))
                     : "memory");
    }

    // Waits for the next tile, and returns the number of its slot.
    __device__ int take()
    {
        unsigned s = turn % SLOTS, lap = turn++ / SLOTS;
        wait_for_phase(shared.full[s], lap);
        return s;
    }

    __device__ void hand_back(int s)
    {
        if (threadIdx.x % 32 < CLUSTER) arrive_in(threadIdx.x % 32, shared.empty[s]);
    }
};

// Tells `wgmma` of a tile from (row, column) on.
__device__ uint64_t describe(const Tile& tile, int row, int column)
{
    uint64_t next_half = TILE * sizeof(Row) / 16, stride = 8 * sizeof(Row) / 16;
    uint64_t start = address(&tile) / 16 % 16384 + (column / 64 * TILE + row) * 8 + column % 64 / 8;
    return start | next_half << 16 | stride << 32 | 1ull << 62;
}

// An `asm` statement must name each of its registers.
#define SUMS_4(j) "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])
#define SUMS_16(j) SUMS_4(j), SUMS_4(j + 1), SUMS_4(j + 2), SUMS_4(j + 3)
#define SUMS_64 SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12)

enum Way { ALONG_ROWS, DOWN_COLUMNS };  // how a product's sum runs through a tile

// Starts the product of a fragment and 16 columns of a tile, or 16 rows if it goes DOWN_COLUMNS.
// That is added to d if `adds` is true, and otherwise takes its place.
template <Way WAY> __device__ void wgmma(Sums& d, const unsigned (&a)[4], uint64_t b, bool adds)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %69, 0;"
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
        "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
        "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
        "{%64, %65, %66, %67}, %68, p, 1, 1, %70; }"
        : SUMS_64
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int(adds)), "n"(int(WAY))
        : "memory");
}

// A batch of `wgmma`s stands between these two.
__device__ void begin_batch() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
__device__ void commit_batch() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

// Waits for all batches except the latest PENDING. It names the sums that are then ready, so that
// the compiler moves no use of them before the wait.
template <int PENDING> __device__ void wait_for_batches(Sums& d)
{
    asm volatile("wgmma.wait_group.sync.aligned %64;" : SUMS_64 : "n"(PENDING) : "memory");
}

// Two floats as two BF16 values in one word.
__device__ unsigned pack(float first, float second)
{
    unsigned word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
}

// Starts a batch that sets the scores of the warpgroup's queries for a tile of keys.
__device__ void start_scores(Sums& scores, const Fragments& queries, const Tile& keys)
{
    begin_batch();
#pragma unroll
    for (int i = 0; i < WIDTH / 16; i++)
        wgmma<ALONG_ROWS>(scores, queries[i], describe(keys, 0, 16 * i), i > 0);
    commit_batch();
}

// Rounds the weights to BF16. weights[i] is the fragment for the keys from 16 i on.
__device__ void narrow(Fragments& weights, const Sums& scores)
{
    // TODO: make each fragment from this thread's own scores.
    // BEGIN SOLUTION
#pragma unroll
    for (int j = 0; j < 16; j++)
        for (int h = 0; h < 2; h++)
            weights[j / 2][j % 2 * 2 + h] = pack(scores[j][2 * h], scores[j][2 * h + 1]);
    // END SOLUTION
}

// Starts a batch that adds a tile of values to the sums, each times its weight.
__device__ void start_values(Sums& sum, const Fragments& weights, const Tile& values)
{
    // TODO: start one batch, and do not wait for it.
    // BEGIN SOLUTION
    begin_batch();
#pragma unroll
    for (int i = 0; i < TILE / 16; i++)
        wgmma<DOWN_COLUMNS>(sum, weights[i], describe(values, 16 * i, 0), true);
    commit_batch();
    // END SOLUTION
}

__device__ float power_of_2(float x)
{
    asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// The online softmax of a thread's two queries, 8 rows apart. Four neighbouring lanes share each.
struct Softmax {
    int ends[2];  // Each query sees the keys before its end.
    float top[2] = {-INFINITY, -INFINITY}, total[2] = {}, fade[2];

    // Turns a tile's scores into weights, in place.
    __device__ void weigh(Sums& scores, int tile)
    {
        int first = tile * TILE + threadIdx.x % 4 * 2;  // the key of scores[0][0]
        if (__any_sync(ALL_LANES, (tile + 1) * TILE > ends[0]))
#pragma unroll
            for (int j = 0; j < 16; j++)
                for (int e = 0; e < 4; e++)
                    if (8 * j + e % 2 >= ends[e / 2] - first) scores[j][e] = -INFINITY;
#pragma unroll
        for (int h = 0; h < 2; h++) {
            float high = top[h];
            for (int j = 0; j < 16; j++)
                high = fmaxf(high, fmaxf(scores[j][2 * h], scores[j][2 * h + 1]));
            for (int d = 1; d < 4; d *= 2) high = fmaxf(high, __shfl_xor_sync(ALL_LANES, high, d));
            if (high < top[h] + SLACK) high = top[h];
            fade[h] = power_of_2((top[h] - high) * SCALE);
            top[h] = high;
            total[h] *= fade[h];
        }
#pragma unroll
        for (int j = 0; j < 16; j++)
            for (int e = 0; e < 4; e++) {
                scores[j][e] = power_of_2(fmaf(scores[j][e], SCALE, -top[e / 2] * SCALE));
                total[e / 2] += scores[j][e];
            }
    }

    // Brings sums of earlier weights to the scale of the latest ones.
    __device__ void rescale(Sums& sum) const
    {
        if (__all_sync(ALL_LANES, fade[0] == 1 && fade[1] == 1)) return;
#pragma unroll
        for (int j = 0; j < 16; j++)
            for (int e = 0; e < 4; e++) sum[j][e] *= fade[e / 2];
    }

    // Divides the sums by their rows' totals, and stores them in one head's `out`.
    __device__ void finish(const Sums& sum, bf16* out, int query, int tokens)
    {
#pragma unroll
        for (int h = 0; h < 2; h++) {
            for (int d = 1; d < 4; d *= 2) total[h] += __shfl_xor_sync(ALL_LANES, total[h], d);
            if (query + 8 * h >= tokens) continue;
            float share = __fdividef(1, total[h]);
            unsigned* row = (unsigned*)(out + size_t(query + 8 * h) * WIDTH) + threadIdx.x % 4;
            for (int j = 0; j < 16; j++)
                row[4 * j] = pack(sum[j][2 * h] * share, sum[j][2 * h + 1] * share);
        }
    }
};

// Loads this thread's share of two of a head's queries. The last token stands in for any past it.
__device__ void load_queries(Fragments& queries, const bf16* q, int query, int tokens)
{
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const bf16* row = q + size_t(min(query + 8 * h, tokens - 1)) * WIDTH + threadIdx.x % 4 * 2;
        for (int j = 0; j < 16; j++) queries[j / 2][j % 2 * 2 + h] = *(unsigned*)(row + 8 * j);
    }
}

__global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(BLOCK, 1)
attention(const bf16* q, const __grid_constant__ CUtensorMap k,
          const __grid_constant__ CUtensorMap v, bf16* out, int tokens, int per_head, bool causal)
{
    extern __shared__ Shared memory[];
    Shared& shared = memory[0];
    int warp = warp_number(), head = blockIdx.x / per_head;
    int own = per_head - 1 - blockIdx.x % per_head;  // Under a mask, late queries take longest.
    int count = (tokens + TILE - 1) / TILE;          // tiles of keys
    if (causal) count = min(count, (own / CLUSTER + 1) * CLUSTER);

    if (threadIdx.x == 0) {
        for (int s = 0; s < SLOTS; s++) {
            set_up(shared.full[s], 1);
            set_up(shared.empty[s], CLUSTER * CONSUMERS);
        }
        proxy_fence();
    }
    sync_cluster();  // Nobody may use a barrier, in either block, before it is set up.

    Ring ring{shared};
    if (warp >= CONSUMERS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (threadIdx.x % 128 == 0)
            for (int t = 0; t < count; t++) {
                ring.put(k, head, t);
                ring.put(v, head, t);
            }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        size_t start = size_t(head) * tokens * WIDTH;
        int query = own * TILE + 16 * warp + threadIdx.x % 32 / 4;
        Softmax softmax;
        for (int h = 0; h < 2; h++)
            softmax.ends[h] = causal ? min(query + 8 * h + 1, tokens) : tokens;
        Sums scores, sum = {};
        Fragments queries, weights;
        load_queries(queries, q + start, query, tokens);

        auto add_tile = [&](int t) {
            int keys = ring.take();
            start_scores(scores, queries, shared.slots[keys]);
            wait_for_batches<0>(scores);
            ring.hand_back(keys);

            softmax.weigh(scores, t);
            softmax.rescale(sum);
            narrow(weights, scores);

            int values = ring.take();
            start_values(sum, weights, shared.slots[values]);
            wait_for_batches<0>(sum);
            ring.hand_back(values);
        };
        // With tile 0 in the loop too, CUDA 13.0's assembler puts `weights` on top of `queries`.
        add_tile(0);
        for (int t = 1; t < count; t++) add_tile(t);
        softmax.finish(sum, out + start, query, tokens);
    }
    sync_cluster();  // The other block may still be arriving at this block's barriers.
}

// Describes an array to the TMA, for copies of half tiles. No box reaches into the next head.
static CUtensorMap make_map(const bf16* array, int heads, int tokens)
{
    static decltype(&cuTensorMapEncodeTiled) encode = nullptr;  // It is a function of the driver.
    if (encode == nullptr)
        CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000,
                                               cudaEnableDefault));
    CUtensorMap map;
    cuuint64_t sizes[] = {WIDTH, cuuint64_t(tokens), cuuint64_t(heads)};
    cuuint64_t strides[] = {WIDTH * sizeof(bf16), WIDTH * sizeof(bf16) * tokens};
    cuuint32_t box[] = {64, TILE, 1}, steps[] = {1, 1, 1};
    CUresult result = encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, (void*)array, sizes,
                             strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    require(result == CUDA_SUCCESS, "the driver refused a tensor map");
    return map;
}

void attend(const bf16* q, const bf16* k, const bf16* v, bf16* out,
            int batch, int heads, int tokens, int width, int causal)
{
    require(batch > 0 && heads > 0 && tokens > 0, "batch, heads and tokens must be at least 1");
    require(width == WIDTH, "the width must be 128");
    int bytes = sizeof(Shared), all = batch * heads;
    int per_head = (tokens + CLUSTER * TILE - 1) / (CLUSTER * TILE) * CLUSTER;  // blocks
    CHECK(cudaFuncSetAttribute(attention, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    CUtensorMap k_map = make_map(k, all, tokens), v_map = make_map(v, all, tokens);
    attention<<<all * per_head, BLOCK, bytes>>>(q, k_map, v_map, out, tokens, per_head, causal);
    CHECK(cudaGetLastError());
}
