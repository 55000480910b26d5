// Copies through tensor maps: ranks, swizzles, and boxes that reach past the array.
#include "common.h"

constexpr int ARRAY_BYTES = 16384, TILE_WORDS = 1280;

struct Corner {
    int at[5];
};

#define CORNER "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), "r"(c.at[4])
#define LOAD(rank, place)                                                                           \
    asm volatile("cp.async.bulk.tensor." #rank "d.shared::cluster.global.mbarrier::complete_tx::bytes" \
                 " [%5], [%6, " place "], [%7];" ::CORNER, "r"(start), "l"(&map), "r"(shared_address(&full)) : "memory")
#define STORE(instruction, place) \
    asm volatile(instruction ".bulk_group [%6, " place "], [%5];" ::CORNER, "r"(start), "l"(&map) : "memory")

__global__ void load(const __grid_constant__ CUtensorMap map, int rank, Corner c, int offset, int bytes, uint32_t *result) {
    __shared__ alignas(1024) uint32_t tile[TILE_WORDS];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) init(&full, 1);
    fill(tile, TILE_WORDS, 0xdddddddd, 0);
    if (threadIdx.x == 0) {
        const uint32_t start = shared_address(tile) + offset;
        asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
        arrive_expecting(&full, bytes);
        if (rank == 1) LOAD(1, "{%0}");
        if (rank == 2) LOAD(2, "{%0, %1}");
        if (rank == 3) LOAD(3, "{%0, %1, %2}");
        if (rank == 4) LOAD(4, "{%0, %1, %2, %3}");
        if (rank == 5) LOAD(5, "{%0, %1, %2, %3, %4}");
    }
    wait(&full, 0);
    dump(result, tile, TILE_WORDS);
}

__global__ void store(const __grid_constant__ CUtensorMap map, int rank, Corner c, int offset) {
    __shared__ alignas(1024) uint32_t tile[TILE_WORDS];
    fill(tile, TILE_WORDS, 0x00020001, 0x00020002);
    if (threadIdx.x == 0) {
        const uint32_t start = shared_address(tile) + offset;
        if (rank == 1) STORE("cp.async.bulk.tensor.1d.global.shared::cta", "{%0}");
        if (rank == 2) STORE("cp.async.bulk.tensor.2d.global.shared::cta", "{%0, %1}");
        if (rank == 3) STORE("cp.async.bulk.tensor.3d.global.shared::cta", "{%0, %1, %2}");
        if (rank == 4) STORE("cp.async.bulk.tensor.4d.global.shared::cta", "{%0, %1, %2, %3}");
        if (rank == 5) STORE("cp.async.bulk.tensor.5d.global.shared::cta", "{%0, %1, %2, %3, %4}");
        finish_stores();
    }
}

__global__ void add(const __grid_constant__ CUtensorMap map, int, Corner c, int offset) {
    __shared__ alignas(1024) uint32_t tile[TILE_WORDS];
    fill(tile, TILE_WORDS, 1, 1);
    if (threadIdx.x == 0) {
        const uint32_t start = shared_address(tile) + offset;
        STORE("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add", "{%0, %1}");
        finish_stores();
    }
}

struct Type {
    CUtensorMapDataType name;
    int bytes;
};
constexpr Type U8{CU_TENSOR_MAP_DATA_TYPE_UINT8, 1}, U32{CU_TENSOR_MAP_DATA_TYPE_UINT32, 4},
    F16{CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2}, BF16{CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2},
    F32{CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4}, TF32{CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4},
    F64{CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8};

struct Case {
    const char *name;
    Type type;
    int rank;
    cuuint64_t sizes[5], strides[4];
    cuuint32_t box[5];
    Corner corner;
    // The swizzle's span in bytes, and how far into the tile the box begins.
    int swizzle = 0, offset = 0;
    bool fills_with_nan = false;
    cuuint32_t steps[5] = {1, 1, 1, 1, 1};

    CUtensorMap map(void *array) const {
        CUtensorMap map;
        CHECK(encoder()(&map, type.name, rank, array, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                        CUtensorMapSwizzle(swizzle == 128 ? 3 : swizzle / 32), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                        CUtensorMapFloatOOBfill(fills_with_nan)));
        return map;
    }

    int bytes() const {
        int bytes = type.bytes;
        for (int i = 0; i < rank; i++) bytes *= (box[i] + steps[i] - 1) / steps[i];
        return bytes;
    }
};

const Case LOADS[] = {
    {"load rank 1", F32, 1, {1000}, {}, {64}, {12}},
    {"load rank 2", BF16, 2, {100, 60}, {208}, {24, 10}, {8, 3}},
    {"load rank 3", F32, 3, {20, 10, 9}, {96, 1024}, {8, 3, 4}, {4, 5, 2}},
    {"load rank 4", U8, 4, {48, 6, 5, 4}, {48, 288, 1600}, {16, 2, 3, 2}, {16, 1, 2, 1}},
    {"load rank 5", F64, 5, {6, 4, 3, 3, 4}, {48, 192, 576, 1728}, {2, 3, 2, 2, 3}, {2, 1, 0, 1, 1}},
    {"load swizzle 32", BF16, 2, {100, 60}, {208}, {16, 24}, {8, 3}, 32},
    {"load swizzle 64", BF16, 2, {100, 60}, {208}, {32, 24}, {8, 3}, 64},
    {"load swizzle 128", BF16, 2, {100, 60}, {208}, {64, 24}, {8, 3}, 128},
    {"load swizzle 128 of floats", F32, 2, {50, 60}, {208}, {32, 11}, {4, 3}, 128},
    {"load swizzle 128 in rank 3", BF16, 3, {64, 12, 8}, {128, 1536}, {64, 5, 3}, {0, 2, 1}, 128},
    {"load swizzle 32 at an offset", BF16, 2, {100, 60}, {208}, {16, 24}, {8, 3}, 32, 256},
    {"load swizzle 64 at an offset", BF16, 2, {100, 60}, {208}, {32, 24}, {8, 3}, 64, 512},
    {"load swizzle 128 at an offset", BF16, 2, {100, 60}, {208}, {64, 24}, {8, 3}, 128, 1024},
    {"load past the end", BF16, 2, {37, 20}, {96}, {32, 16}, {16, 9}},
    {"load before the start", F32, 2, {37, 20}, {160}, {16, 16}, {-4, -5}},
    {"load wholly outside", F32, 2, {37, 20}, {160}, {16, 16}, {400, 3}},
    {"load a box larger than the array", BF16, 2, {5, 3}, {16}, {64, 16}, {0, 0}, 128},
    {"load past the end in rank 3", BF16, 3, {40, 7, 3}, {80, 560}, {64, 8, 2}, {0, 4, 2}, 128},
    {"load NaN for floats", F32, 2, {37, 20}, {160}, {16, 16}, {28, 9}, 0, 0, true},
    {"load NaN for doubles", F64, 2, {17, 20}, {160}, {8, 16}, {12, 9}, 0, 0, true},
    {"load NaN for halves", F16, 2, {37, 20}, {96}, {32, 16}, {16, 9}, 0, 0, true},
    {"load NaN for BF16", BF16, 2, {37, 20}, {96}, {32, 16}, {16, 9}, 0, 0, true},
    {"load rounded to TF32", TF32, 2, {64, 64}, {256}, {32, 32}, {0, 16}},
    {"load overlapping rows", F32, 2, {32, 20}, {16}, {16, 8}, {4, 2}},
    {"load every third row", F32, 2, {40, 60}, {160}, {16, 20}, {4, 2}, 0, 0, false, {1, 3}},
};

const Case STORES[] = {
    {"store rank 1", F32, 1, {1000}, {}, {64}, {12}},
    {"store rank 2", BF16, 2, {100, 60}, {208}, {24, 10}, {8, 3}},
    {"store rank 3", F32, 3, {20, 10, 9}, {96, 1024}, {8, 3, 4}, {4, 5, 2}},
    {"store rank 4", U8, 4, {48, 6, 5, 4}, {48, 288, 1600}, {16, 2, 3, 2}, {16, 1, 2, 1}},
    {"store rank 5", F64, 5, {6, 4, 3, 3, 4}, {48, 192, 576, 1728}, {2, 3, 2, 2, 3}, {2, 1, 0, 1, 1}},
    {"store swizzle 32", BF16, 2, {100, 60}, {208}, {16, 24}, {8, 3}, 32},
    {"store swizzle 64", BF16, 2, {100, 60}, {208}, {32, 24}, {8, 3}, 64},
    {"store swizzle 128", BF16, 2, {100, 60}, {208}, {64, 24}, {8, 3}, 128, 1024},
    {"store clipped", BF16, 2, {40, 20}, {96}, {32, 16}, {16, 9}},
    {"store clipped inside 16 bytes", BF16, 2, {37, 20}, {96}, {32, 16}, {16, 9}},
    {"store clipped with a swizzle", BF16, 3, {40, 7, 3}, {96, 768}, {64, 8, 2}, {0, 4, 2}, 128},
    {"store wholly outside", F32, 2, {37, 20}, {160}, {16, 16}, {400, 3}},
};

const Case SUM = {"store by adding", U32, 2, {36, 20}, {160}, {16, 16}, {28, 9}};

// The swizzle follows the address in shared memory, and a row takes up its whole span.
const Case ODD_LOADS[] = {
    {"load swizzle 128 from the middle of its pattern", BF16, 2, {100, 60}, {208}, {64, 24}, {8, 3}, 128, 384},
    {"load swizzle 64 from the middle of its pattern", BF16, 2, {100, 60}, {208}, {32, 24}, {8, 3}, 64, 128},
    {"load swizzle 128 with short rows", BF16, 2, {100, 60}, {208}, {32, 16}, {8, 3}, 128},
    {"load swizzle 64 with short rows", BF16, 2, {100, 60}, {208}, {8, 16}, {8, 3}, 64},
};

static void try_load(const Case &it, void *array) {
    if (!is_chosen(it.name)) return;
    uint32_t *result = blank(4 * TILE_WORDS);
    load<<<1, 64>>>(it.map(array), it.rank, it.corner, it.offset, it.bytes(), result);
    report(it.name, result, 4 * TILE_WORDS);
}

static void try_store(const Case &it, decltype(store) kernel) {
    if (!is_chosen(it.name)) return;
    uint32_t *result = blank(ARRAY_BYTES);
    kernel<<<1, 64>>>(it.map(result), it.rank, it.corner, it.offset);
    report(it.name, result, ARRAY_BYTES);
}

int main(int, char **arguments) {
    chosen = arguments[1];
    uint16_t *array = numbered(ARRAY_BYTES);
    for (const Case &it : LOADS) try_load(it, array);
    for (const Case &it : STORES) try_store(it, store);
    try_store(SUM, add);
    for (const Case &it : ODD_LOADS) try_load(it, array);
    CHECK(cudaFree(array));
}
