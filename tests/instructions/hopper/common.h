// What the recorded programs share. Each prints a line for each case: its name, and a digest of the
// bytes that it left. With a word as its argument, it runs the cases whose names contain that word,
// and prints the bytes too.
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call) ((call) ? (printf("line %d fails\n", __LINE__), exit(1)) : (void)0)

static const char *chosen;

static bool is_chosen(const char *name) { return !chosen || strstr(name, chosen); }

// Device memory for a case's result, with every byte 0xee.
static uint32_t *blank(size_t bytes) {
    uint32_t *result;
    CHECK(cudaMalloc(&result, bytes));
    CHECK(cudaMemset(result, 0xee, bytes));
    return result;
}

// Prints a result, and frees it. A short one needs no digest.
static void report(const char *name, uint32_t *result, size_t bytes) {
    std::vector<uint32_t> words(bytes / 4);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(words.data(), result, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(result));
    printf("%s:", name);
    if (chosen || words.size() <= 16) {
        for (size_t i = 0; i < words.size(); i++) printf(i % 16 || words.size() <= 16 ? " %x" : "\n %x", words[i]);
    } else {
        uint32_t digest = 0;
        for (uint32_t word : words) digest = (digest ^ digest >> 15 ^ word) * 0x9e3779b1u + 1;
        printf(" %08x", digest);
    }
    printf("\n");
    fflush(stdout);
}

// Device memory in which each pair of bytes holds its own number, from 1.
static uint16_t *numbered(size_t bytes) {
    std::vector<uint16_t> numbers(bytes / 2);
    for (size_t i = 0; i < numbers.size(); i++) numbers[i] = i + 1;
    uint16_t *array = (uint16_t *)blank(bytes);
    CHECK(cudaMemcpy(array, numbers.data(), bytes, cudaMemcpyHostToDevice));
    return array;
}

static decltype(&cuTensorMapEncodeTiled) encoder() {
    void *function;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault));
    return (decltype(&cuTensorMapEncodeTiled))function;
}

__device__ inline uint32_t shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void init(uint64_t *barrier, int count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count) : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    proxy_fence();
}

__device__ inline void arrive_expecting(uint64_t *barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
                 : "memory");
}

// It gives up in the end, so that a wrong case cannot hang a card.
__device__ inline void wait(uint64_t *barrier, int parity) {
    for (int tries = 0; tries < 1 << 20; tries++) {
        int is_over;
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
                     "  selp.b32 %0, 1, 0, p; }"
                     : "=r"(is_over) : "r"(shared_address(barrier)), "r"(parity) : "memory");
        if (is_over) return;
    }
    __trap();
}

__device__ inline void finish_stores() {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

// All of a block's threads fill an array in shared memory, so that a copy may follow.
__device__ inline void fill(uint32_t *words, int count, uint32_t first, uint32_t step) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) words[i] = first + i * step;
    proxy_fence();
    __syncthreads();
}

__device__ inline void dump(uint32_t *result, const uint32_t *words, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) result[i] = words[i];
}
