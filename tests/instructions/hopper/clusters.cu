// Clusters: where a block finds itself, and the ways to another block's shared memory.
#include "common.h"

constexpr int THREADS = 32, WORDS = 256, BLOCKS = 8;

#define SPECIAL(name) ({ uint32_t value; asm volatile("mov.u32 %0, %%" name ";" : "=r"(value)); value; })
#define SPECIALS(name) (SPECIAL(name ".x") | SPECIAL(name ".y") << 4 | SPECIAL(name ".z") << 8)

__device__ uint32_t rank() { return SPECIAL("cluster_ctarank"); }
__device__ uint32_t next() { return (rank() + 1) % SPECIAL("cluster_nctarank"); }

__device__ void cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

__device__ uint32_t in_block(uint32_t rank, const void *pointer) {
    uint32_t address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

__device__ void write_place(uint32_t *result) {
    result += 8 * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
    result[0] = SPECIALS("clusterid"), result[1] = SPECIALS("nclusterid");
    result[2] = SPECIALS("cluster_ctaid"), result[3] = SPECIALS("cluster_nctaid");
    result[4] = rank(), result[5] = SPECIAL("cluster_nctarank");
    asm("{ .reg .pred p; mov.pred p, %%is_explicit_cluster; selp.b32 %0, 1, 0, p; }" : "=r"(result[6]));
}

__global__ void place(uint32_t *result) { write_place(result); }
__global__ void __cluster_dims__(2, 1, 2) fixed_place(uint32_t *result) { write_place(result); }

// Each block has a tile with numbers of its own, and a barrier for `arrivals`. `work` runs between two
// barriers of the cluster, and the tiles are the result.
template <class Work> __device__ void with_tile(uint32_t *result, int arrivals, Work work) {
    __shared__ alignas(1024) uint32_t tile[WORDS];
    __shared__ uint64_t barrier;
    if (threadIdx.x == 0) init(&barrier, arrivals);
    fill(tile, WORDS, blockIdx.x << 16, 1);
    cluster_sync();
    work(tile, &barrier);
    cluster_sync();
    dump(result + blockIdx.x * WORDS, tile, WORDS);
}

#define CASE(name) __global__ void name(const __grid_constant__ CUtensorMap map, const uint16_t *array, uint32_t *result)

CASE(loads_and_stores) {
    with_tile(result, 1, [](uint32_t *tile, uint64_t *) {
        uint32_t x, y;
        asm volatile("ld.shared::cluster.v2.u32 {%0, %1}, [%2];"
                     : "=r"(x), "=r"(y) : "r"(in_block(next(), tile + 2 * threadIdx.x)) : "memory");
        asm volatile("st.shared::cluster.u32 [%0 + 512], %1;"
                     ::"r"(in_block(rank() ^ 2, tile + threadIdx.x)), "r"(x + 3 * y) : "memory");
        asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(tile[200 + threadIdx.x]) : "r"(in_block(threadIdx.x % 4, tile)));
    });
}

CASE(generic_pointers) {
    with_tile(result, 1, [](uint32_t *tile, uint64_t *) {
        uint32_t *theirs = (uint32_t *)__cluster_map_shared_rank(tile, next());
        theirs[100 + threadIdx.x] = theirs[threadIdx.x] + tile[threadIdx.x];
        tile[200 + threadIdx.x] = __cluster_query_shared_rank(theirs);
    });
}

CASE(atomics) {
    with_tile(result, 1, [](uint32_t *tile, uint64_t *) {
        atomicAdd((uint32_t *)__cluster_map_shared_rank(tile + threadIdx.x % 5, 0), blockIdx.x + threadIdx.x);
        asm volatile("red.relaxed.cluster.shared::cluster.max.u32 [%0], %1;"
                     ::"r"(in_block(1, tile + 9)), "r"(blockIdx.x << 20 | threadIdx.x) : "memory");
    });
}

CASE(remote_arrivals) {
    with_tile(result, THREADS, [](uint32_t *tile, uint64_t *barrier) {
        asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(in_block(next(), tile + threadIdx.x)), "r"(rank() + 7) : "memory");
        asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(in_block(next(), barrier)) : "memory");
        wait(barrier, 0);
        tile[100 + threadIdx.x] = 2 * tile[31 - threadIdx.x];
    });
}

CASE(asynchronous_stores) {
    with_tile(result, 1, [](uint32_t *tile, uint64_t *barrier) {
        if (threadIdx.x == 0) arrive_expecting(barrier, 4 * THREADS);
        asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];"
                     ::"r"(in_block(next(), tile + threadIdx.x)), "r"(100 * rank() + threadIdx.x), "r"(in_block(next(), barrier))
                     : "memory");
        wait(barrier, 0);
    });
}

CASE(copies_between_blocks) {
    with_tile(result, 1, [](uint32_t *tile, uint64_t *barrier) {
        if (threadIdx.x == 0) {
            arrive_expecting(barrier, 256);
            asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
                         ::"r"(in_block(next(), tile + 128)), "r"(shared_address(tile + 4)), "r"(in_block(next(), barrier))
                         : "memory");
        }
        wait(barrier, 0);
    });
}

// Block 0 sends to the blocks 1 and 3, and not to itself.
CASE(plain_multicast) {
    with_tile(result, 1, [=](uint32_t *tile, uint64_t *barrier) {
        if (threadIdx.x == 0) arrive_expecting(barrier, rank() % 2 * 160);
        if (threadIdx.x == 0 && rank() == 0)
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                         " [%0], [%1], 160, [%2], %3;"
                         ::"r"(shared_address(tile + 8)), "l"(array + 16 * blockIdx.x), "r"(shared_address(barrier)),
                         "h"(uint16_t(0b1010)) : "memory");
        wait(barrier, 0);
    });
}

// Each block fetches a quarter of the tile for all four.
CASE(tensor_multicast) {
    with_tile(result, 1, [&](uint32_t *tile, uint64_t *barrier) {
        if (threadIdx.x == 0) {
            arrive_expecting(barrier, 4 * WORDS);
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                         " [%0], [%1, {8, %2}], [%3], %4;"
                         ::"r"(shared_address(tile + 64 * rank())), "l"(&map), "r"(8 * blockIdx.x), "r"(shared_address(barrier)),
                         "h"(uint16_t(0b1111)) : "memory");
        }
        wait(barrier, 0);
    });
}

// A cluster of no blocks stands for a launch that names none.
template <class Kernel, class... Arguments> void launch(Kernel kernel, dim3 grid, dim3 cluster, int threads, Arguments... arguments) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    const cudaLaunchConfig_t config = {grid, dim3(threads), 0, nullptr, &attribute, cluster.x > 0};
    CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

static void try_place(const char *name, decltype(place) kernel, dim3 cluster) {
    if (!is_chosen(name)) return;
    uint32_t *result = blank(32 * 48);
    launch(kernel, dim3(4, 6, 2), cluster, 1, result);
    report(name, result, 32 * 48);
}

int main(int, char **arguments) {
    chosen = arguments[1];
    try_place("places with no cluster", place, 0);
    try_place("places in clusters of 1", place, 1);
    try_place("places in clusters of 2", place, 2);
    try_place("places in clusters of 2x3", place, dim3(2, 3));
    try_place("places in clusters of 2x2x2", place, dim3(2, 2, 2));
    try_place("places in the kernel's own clusters", fixed_place, 0);

    uint16_t *array = numbered(8192);
    const cuuint64_t sizes[] = {64, 60}, stride = 128;
    const cuuint32_t box[] = {16, 8}, steps[] = {1, 1};
    CUtensorMap map;
    CHECK(encoder()(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, array, sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                    CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    const struct {
        const char *name;
        decltype(&atomics) kernel;
    } cases[] = {
        {"loads and stores", loads_and_stores},
        {"generic pointers", generic_pointers},
        {"atomics", atomics},
        {"remote arrivals", remote_arrivals},
        {"multicast of a box", tensor_multicast},
        {"multicast of plain bytes", plain_multicast},
        {"copies between blocks", copies_between_blocks},
        {"asynchronous stores", asynchronous_stores},
    };
    for (const auto &it : cases) {
        if (!is_chosen(it.name)) continue;
        uint32_t *result = blank(4 * WORDS * BLOCKS);
        launch(it.kernel, BLOCKS, 4, THREADS, map, array, result);
        report(it.name, result, 4 * WORDS * BLOCKS);
    }
    CHECK(cudaFree(array));
}
