// Plain bulk copies, the phases and transactions of an mbarrier, and what a block's warps do together.
#include "common.h"

constexpr int WORDS = 512;

__device__ void bulk_load(uint32_t *to, const uint16_t *from, int bytes, uint64_t *barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 ::"r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(barrier)) : "memory");
}

__device__ void bulk_store(uint32_t *to, const uint32_t *from, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 ::"l"(to), "r"(shared_address(from)), "r"(bytes) : "memory");
}

#define ON_BARRIER(instruction) asm volatile(instruction ::"r"(shared_address(&barrier)) : "memory")

// Bit 0 is what a wait for parity 0 would say, and bit 1 the same for parity 1.
__device__ uint32_t look(uint64_t *barrier) {
    uint32_t even, odd;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%2], 0; selp.b32 %0, 1, 0, p;"
                 "  mbarrier.test_wait.parity.shared::cta.b64 p, [%2], 1; selp.b32 %1, 2, 0, p; }"
                 : "=r"(even), "=r"(odd) : "r"(shared_address(barrier)) : "memory");
    return even | odd;
}

__global__ void phases(const uint16_t *, uint32_t *result) {
    __shared__ uint64_t barrier;
    init(&barrier, 3);
    *result++ = look(&barrier);
    for (int i = 0; i < 7; i++) {
        ON_BARRIER("mbarrier.arrive.shared::cta.b64 _, [%0];");
        *result++ = look(&barrier);
    }
    ON_BARRIER("mbarrier.arrive.shared::cta.b64 _, [%0], 2;");
    *result++ = look(&barrier);
    // From here on a phase needs only two arrivals.
    ON_BARRIER("mbarrier.arrive_drop.shared::cta.b64 _, [%0];");
    for (int i = 0; i < 4; i++) {
        ON_BARRIER("mbarrier.arrive.shared::cta.b64 _, [%0];");
        *result++ = look(&barrier);
    }
}

__global__ void transactions(const uint16_t *, uint32_t *result) {
    __shared__ uint64_t barrier;
    init(&barrier, 1);
    arrive_expecting(&barrier, 96);
    *result++ = look(&barrier);
    ON_BARRIER("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%0], 64;");
    *result++ = look(&barrier);
    ON_BARRIER("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%0], 32;");
    *result++ = look(&barrier);
    // The bytes are all there, but the arrival is not.
    ON_BARRIER("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], 16;");
    ON_BARRIER("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%0], 16;");
    *result++ = look(&barrier);
    ON_BARRIER("mbarrier.arrive.shared::cta.b64 _, [%0];");
    *result++ = look(&barrier);
    // The bytes come before they are expected.
    ON_BARRIER("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%0], 48;");
    *result++ = look(&barrier);
    arrive_expecting(&barrier, 48);
    *result++ = look(&barrier);
    arrive_expecting(&barrier, 0);
    *result++ = look(&barrier);
}

__global__ void tokens(const uint16_t *, uint32_t *result) {
    __shared__ uint64_t barrier;
    const uint32_t address = shared_address(&barrier);
    init(&barrier, 2);
    for (int i = 0; i < 4; i++) {
        uint64_t token;
        asm volatile("mbarrier.arrive.shared::cta.b64 %0, [%1];" : "=l"(token) : "r"(address) : "memory");
        asm volatile("{ .reg .pred p; mbarrier.try_wait.shared::cta.b64 p, [%1], %2, 100; selp.b32 %0, 1, 0, p; }"
                     : "=r"(result[i]) : "r"(address), "l"(token) : "memory");
    }
}

__global__ void two_loads(const uint16_t *array, uint32_t *result) {
    __shared__ alignas(16) uint32_t tile[WORDS];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) init(&full, 1);
    fill(tile, WORDS, 0xdddddddd, 0);
    if (threadIdx.x == 0) {
        bulk_load(tile + 4, array + 8, 16, &full);
        arrive_expecting(&full, 16 + 1040);
        bulk_load(tile + 100, array + 1000, 1040, &full);
    }
    wait(&full, 0);
    dump(result, tile, WORDS);
}

__global__ void two_stores(const uint16_t *, uint32_t *result) {
    __shared__ alignas(16) uint32_t tile[WORDS];
    fill(tile, WORDS, 1, 1);
    if (threadIdx.x == 0) {
        bulk_store(result + 8, tile + 200, 48);
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
        tile[200] = 0;
        proxy_fence();
        bulk_store(result + 100, tile + 196, 800);
        finish_stores();
    }
}

__global__ void sum_by_store(const uint16_t *, uint32_t *result) {
    __shared__ alignas(16) uint32_t tile[WORDS];
    fill(tile, WORDS, 1, 1);
    if (threadIdx.x == 0) {
        asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 256;"
                     ::"l"(result + 4), "r"(shared_address(tile)) : "memory");
        finish_stores();
    }
}

// One warp feeds the other through two slots, for enough rounds that each parity comes again.
__global__ void ring(const uint16_t *array, uint32_t *result) {
    __shared__ alignas(16) uint32_t slots[2][32];
    __shared__ uint64_t full[2], empty[2];
    if (threadIdx.x < 2) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 32);
    __syncthreads();
    for (int round = 0; round < 9; round++) {
        const int slot = round % 2, parity = round / 2 % 2;
        if (threadIdx.x == 32) {
            wait(&empty[slot], parity ^ 1);
            arrive_expecting(&full[slot], 128);
            bulk_load(slots[slot], array + 72 * round, 128, &full[slot]);
        } else if (threadIdx.x < 32) {
            wait(&full[slot], parity);
            result[32 * round + threadIdx.x] = slots[slot][31 - threadIdx.x];
            uint64_t &barrier = empty[slot];
            ON_BARRIER("mbarrier.arrive.shared::cta.b64 _, [%0];");
        }
    }
}

#define STMATRIX(shape, registers) \
    asm volatile("stmatrix.sync.aligned.m8n8." shape ".shared.b16 [%0], " registers ";" \
                 ::"r"(row), "r"(pair), "r"(pair + 0x01000100), "r"(pair + 0x02000200), "r"(pair + 0x03000300) : "memory")

template <int COUNT, bool TRANSPOSED> __global__ void store_matrices(const uint16_t *, uint32_t *result) {
    __shared__ alignas(16) uint32_t tile[WORDS];
    fill(tile, WORDS, 0xdddddddd, 0);
    const uint32_t row = shared_address(tile + threadIdx.x * 7 % 32 * 12), pair = 0x00010000 + threadIdx.x * 0x00020002;
    if constexpr (COUNT == 1 && !TRANSPOSED) STMATRIX("x1", "{%1}");
    if constexpr (COUNT == 2 && !TRANSPOSED) STMATRIX("x2", "{%1, %2}");
    if constexpr (COUNT == 4 && !TRANSPOSED) STMATRIX("x4", "{%1, %2, %3, %4}");
    if constexpr (COUNT == 1 && TRANSPOSED) STMATRIX("x1.trans", "{%1}");
    if constexpr (COUNT == 2 && TRANSPOSED) STMATRIX("x2.trans", "{%1, %2}");
    if constexpr (COUNT == 4 && TRANSPOSED) STMATRIX("x4.trans", "{%1, %2, %3, %4}");
    __syncthreads();
    dump(result, tile, WORDS);
}

__global__ void elect(const uint16_t *, uint32_t *result) {
    const uint32_t masks[] = {0xffffffff, 0xffff0000, 0x00000a50, 0x80000000};
    for (int i = 0; i < 4; i++) {
        if (masks[i] >> threadIdx.x & 1) {
            uint32_t leader, is_leader;
            asm volatile("{ .reg .pred p; elect.sync %0|p, %2; selp.b32 %1, 1, 0, p; }"
                         : "=r"(leader), "=r"(is_leader) : "r"(masks[i]));
            const uint32_t leaders = __ballot_sync(masks[i], is_leader);
            if (is_leader) result[2 * i] = leader, result[2 * i + 1] = leaders;
        }
        __syncwarp();
    }
}

// Values outlive a change of the number of registers.
__global__ void __maxnreg__(128) share_registers(const uint16_t *array, uint32_t *result) {
    const uint32_t before = array[threadIdx.x];
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        result[threadIdx.x] = before + 1000;
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 208;");
        result[threadIdx.x] = before * 3;
    }
}

int main(int, char **arguments) {
    const struct {
        const char *name;
        void (*kernel)(const uint16_t *, uint32_t *);
        int threads, words;
    } cases[] = {
        {"phases", phases, 1, 13},
        {"two loads on one barrier", two_loads, 64, WORDS},
        {"two stores", two_stores, 64, WORDS},
        {"a ring of two slots", ring, 64, WORDS},
        {"stmatrix x1", store_matrices<1, false>, 32, WORDS},
        {"stmatrix x2", store_matrices<2, false>, 32, WORDS},
        {"stmatrix x4", store_matrices<4, false>, 32, WORDS},
        {"stmatrix x1 transposed", store_matrices<1, true>, 32, WORDS},
        {"stmatrix x2 transposed", store_matrices<2, true>, 32, WORDS},
        {"stmatrix x4 transposed", store_matrices<4, true>, 32, WORDS},
        {"elect", elect, 32, 8},
        {"setmaxnreg", share_registers, 256, 256},
        {"tokens", tokens, 1, 4},
        {"a store that adds", sum_by_store, 64, WORDS},
        {"transactions", transactions, 1, 8},
    };
    chosen = arguments[1];
    uint16_t *array = numbered(4096);
    for (const auto &it : cases) {
        if (!is_chosen(it.name)) continue;
        uint32_t *result = blank(4 * it.words);
        it.kernel<<<1, it.threads>>>(array, result);
        report(it.name, result, 4 * it.words);
    }
    CHECK(cudaFree(array));
}
