// Measures the first GPU, and prints a card's file for `--estimate FILE.toml`.
//
//     nvcc -O2 -arch=native measure.cu -o measure && ./measure > mine.toml
//
// Each kernel keeps one part of the card busy, or follows one chain of loads. None is a stage's.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

constexpr size_t BYTES = 256 << 20;
constexpr int BLOCK = 256, ROUNDS = 1024;
constexpr unsigned LINE = 32;  // The words of a cache line.

// The median nanoseconds of `work`, with `prepare` before each run.
template <class Work, class Prepare> double time_of(Work work, Prepare prepare)
{
    std::vector<double> times;
    for (int run = 0; run < 5; run++) {
        prepare();
        CHECK(cudaDeviceSynchronize());
        const auto start = std::chrono::steady_clock::now();
        work();
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
        times.push_back(std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[2];
}

// The same for short work, which is repeated so that the wait for it does not count.
template <class Work> double time_of(Work work, int repeats = 10)
{
    return time_of([&] { for (int i = 0; i < repeats; i++) work(); }, [] {}) / repeats;
}

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scramble(unsigned x)
{
    x *= 0x9e3779b1u;
    return (x ^ x >> 15) * 0x85ebca6bu >> 8;
}

__global__ void nothing() {}

__global__ void count_cycles(long long cycles)
{
    for (const long long start = clock64(); clock64() - start < cycles;) {}
}

// Eight chains of one kind of arithmetic.
enum Kind { FP32, INTEGER, FP64, SPECIAL };
template <Kind kind> __global__ void calculate(unsigned* out, unsigned seed)
{
    float single[8];
    double wide[8];
    unsigned word[8];
    for (int i = 0; i < 8; i++) wide[i] = single[i] = word[i] = threadIdx.x + i;
#pragma unroll 16
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < 8; i++) {
            if (kind == FP32) single[i] = fmaf(single[i], single[i], 0.1f);
            if (kind == INTEGER) word[i] = word[i] * word[i] + seed;
            if (kind == FP64) wide[i] = fma(wide[i], wide[i], 0.1);
            if (kind == SPECIAL) asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(single[i]));
        }
    for (int i = 0; i < 8; i++)
        if (single[i] + wide[i] + word[i] == seed) *out = i;
}

__global__ void multiply_tiles(unsigned* out, unsigned seed)
{
    float sums[8][4] = {};
    for (int i = 0; i < 8; i++) sums[i][0] = i;
    const unsigned a = scramble(threadIdx.x + seed), b = scramble(a);
#pragma unroll 4
    for (int round = 0; round < ROUNDS; round++)
        for (float* sum : sums)
#if __CUDA_ARCH__ >= 800
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%4,%5}, {%5,%4}, {%0,%1,%2,%3};"
#else
            for (int half = 0; half < 2; half++)
                asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%5}, {%0,%1,%2,%3};"
#endif
                         : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3]) : "r"(a), "r"(b));
    for (float* sum : sums)
        if (sum[0] + sum[1] + sum[2] + sum[3] == seed) *out = 1;
}

__global__ void copy(const uint4* from, uint4* to) { to[thread_number()] = from[thread_number()]; }

// Whole lines from the L2 cache.
__global__ void read_rows(const uint4* from, unsigned mask, unsigned* out)
{
    unsigned sum = 0;
#pragma unroll 8
    for (int round = 0; round < ROUNDS; round++) {
        const uint4 value = __ldcg(from + ((scramble(thread_number() / 32 * ROUNDS + round) * 32 + threadIdx.x % 32) & mask));
        sum += value.x ^ value.y ^ value.z ^ value.w;
    }
    if (sum == 1) *out = sum;
}

// Each group of `alike` lanes goes to a word of its own line.
enum Use { LOAD, STORE, ADD };
template <Use use> __global__ void scatter(unsigned* words, unsigned mask, int alike, int rounds)
{
    const unsigned first = thread_number() / alike * rounds;
    unsigned sum = 0;
#pragma unroll 8
    for (int round = 0; round < rounds; round++) {
        unsigned* word = words + (scramble(first + round) * 8 & mask);
        if (use == LOAD) sum += __ldcg(word);
        if (use == STORE) *word = round;
        if (use == ADD) atomicAdd(word, threadIdx.x);
    }
    if (sum == 1) *words = sum;
}

// Each lane reads its own line of the L1 cache, and its own bank.
__global__ void look_up(const unsigned* words, unsigned* out)
{
    unsigned sum = 0;
#pragma unroll 16
    for (int round = 0; round < ROUNDS; round++)
        sum += __ldca(words + threadIdx.x % 32 * (LINE + 1) + round % 256 * LINE);
    if (sum == 1) *out = sum;
}

// Follows a chain of pointers, and leaves the last for the next launch.
template <bool in_l1> __global__ void chase(size_t* place, int steps)
{
    size_t next = *place;
    for (int step = 0; step < steps; step++) next = in_l1 ? __ldca((size_t*)next) : __ldcg((size_t*)next);
    *place = next;
}

__global__ void chase_shared(unsigned* out, int steps)
{
    __shared__ unsigned chain[32];
    for (int i = 0; i < 32; i++) chain[i] = (i + steps + 1) % 32;
    unsigned next = 0;
    for (int step = 0; step < steps; step++) next = chain[next];
    *out = next;
}

// The nanoseconds of a load from a random chain through the lines of so many bytes.
template <bool in_l1> double latency(size_t* memory, size_t bytes)
{
    constexpr int STEPS = 20000, WORDS = 16;
    std::vector<size_t> order(bytes / 128), chain(bytes / 8);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(1));
    for (size_t i = 0; i < order.size(); i++)
        chain[order[i] * WORDS] = (size_t)(memory + order[(i + 1) % order.size()] * WORDS);
    chain[1] = (size_t)memory;
    CHECK(cudaMemcpy(memory, chain.data(), bytes, cudaMemcpyHostToDevice));
    return time_of([&] { chase<in_l1><<<1, 1>>>(memory + 1, STEPS); }, 1) / STEPS;
}

int main()
{
    cudaDeviceProp card;
    CHECK(cudaGetDeviceProperties(&card, 0));
    const int count = card.multiProcessorCount, blocks = 16 * count;
    const double threads = double(blocks) * BLOCK;
    unsigned *a, *b, *pinned, *managed;
    CHECK(cudaMalloc(&a, BYTES));
    CHECK(cudaMalloc(&b, BYTES));
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaMallocManaged(&managed, BYTES));
    cudaStream_t stream, other;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamCreate(&other));
    std::vector<unsigned> pageable(BYTES / 4);
    std::generate(pageable.begin(), pageable.end(), std::minstd_rand(1));
    CHECK(cudaMemcpy(a, pageable.data(), BYTES, cudaMemcpyDefault));

    const double ghz = 2e7 / time_of([] { count_cycles<<<1, 1>>>(2e7); }, 1);
    const int architecture = 10 * card.major + card.minor, shared_kib = card.sharedMemPerMultiprocessor >> 10;
    // The largest cards have an L2 cache in two halves, each with its own copy of what it reads.
    const double l2_mib = card.l2CacheSize / 1048576.0 / (architecture >= 80 && card.minor == 0 && card.major < 12 ? 2 : 1);
    unsigned cached = 1;
    while (cached * 4.0 <= l2_mib * 1048576) cached *= 2;
    printf("name = \"%s\"\narchitecture = %d\nmultiprocessors = %d\nghz = %.2f\n", card.name, architecture, count, ghz);
    printf("memory_gib = %.0f\nl2_mib = %g\n", card.totalGlobalMem / 1073741824.0, l2_mib);
    printf("each = { threads = %d, blocks = %d, shared_kib = %d, l1_kib = %d }\n", card.maxThreadsPerMultiProcessor,
           card.maxBlocksPerMultiProcessor, shared_kib, (shared_kib / 32 + 1) * 32);

    const auto lanes = [&](auto kernel) {
        return threads * ROUNDS * 8 / count / ghz / time_of([&] { kernel<<<blocks, BLOCK>>>(b, 12345); });
    };
    printf("lanes = { fp32 = %.3g, integer = %.3g, fp64 = %.3g, special = %.3g, tensor = %.0f }\n", lanes(calculate<FP32>),
           lanes(calculate<INTEGER>), lanes(calculate<FP64>), lanes(calculate<SPECIAL>), 64 * lanes(multiply_tiles));

    const auto round_trip = [&](void* host) {
        return 2 * BYTES / time_of([&] {
            CHECK(cudaMemcpy(b, host, BYTES, cudaMemcpyDefault));
            CHECK(cudaMemcpy(host, b, BYTES, cudaMemcpyDefault));
        }, 1);
    };
    const auto prefetch = [&] {
        for (int device : {0, cudaCpuDeviceId})
#if CUDART_VERSION >= 13000
            CHECK(cudaMemPrefetchAsync(managed, BYTES, {device ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, 0}, 0));
#else
            CHECK(cudaMemPrefetchAsync(managed, BYTES, device));
#endif
    };
    const auto on_host = [&] { memset(managed, 1, BYTES); };
    const auto copy_from = [&](unsigned* from) { copy<<<BYTES / 16 / BLOCK, BLOCK>>>((uint4*)from, (uint4*)b); };
    printf("gb_per_s = { memory = %.0f, ", 2 * BYTES / time_of([&] { copy_from(a); }));
    printf("l2 = %.0f, ", threads * ROUNDS * 16 / time_of([&] { read_rows<<<blocks, BLOCK>>>((uint4*)a, cached / 16 - 1, b); }));
    printf("pinned = %.3g, both_ways = %.3g, ", round_trip(pinned), BYTES / time_of([&] {
        CHECK(cudaMemcpyAsync(b, pinned, BYTES / 2, cudaMemcpyDefault, stream));
        CHECK(cudaMemcpyAsync(pinned + BYTES / 8, a, BYTES / 2, cudaMemcpyDefault, other));
    }, 1));
    printf("pageable = %.3g, ", round_trip(pageable.data()));
    const double fault = BYTES / time_of([&] { copy_from(managed); }, on_host);
    printf("prefetch = %.3g, fault = %.3g }\n", card.concurrentManagedAccess ? 2 * BYTES / time_of(prefetch, on_host) : fault, fault);

    const auto each = [&](auto kernel, unsigned mask, int alike, int rounds) {
        return time_of([&] { kernel<<<blocks, BLOCK>>>(b, mask, alike, rounds); }, 3) / threads / rounds;
    };
    const unsigned mask = cached / 4 - 1;
    const double atomic = each(scatter<ADD>, mask, 1, 64);
    printf("per_ns = { loads = %.3g, stores = %.3g, ", 1 / each(scatter<LOAD>, mask, 1, 64), 1 / each(scatter<STORE>, mask, 1, 64));
    printf("misses = %.3g, ", 1 / each(scatter<LOAD>, BYTES / 4 - 1, 1, 64) * (1 - l2_mib * 1048576 / BYTES));
    printf("atomics = %.3g, repeats = %.3g, ", 1 / atomic, 7 / (8 * each(scatter<ADD>, mask, 8, 64) - atomic));
    printf("hot_line = %.3g, ", 1 / each(scatter<ADD>, 0, 1, 4));
    printf("blocks = %.3g }\n", 1e6 / time_of([] { nothing<<<1000000, 32>>>(); }));

    // With so much shared memory, a multiprocessor holds one block at a time.
    const int most = card.sharedMemPerBlockOptin;
    CHECK(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    printf("cycles = { shared = %.0f, ", ghz * time_of([&] { chase_shared<<<1, 1>>>(b, 100000); }, 1) / 100000);
    printf("l1 = %.0f, ", ghz * latency<true>((size_t*)b, 8 << 10));
    printf("l2 = %.0f, ", ghz * latency<false>((size_t*)b, 1 << 20));
    printf("memory = %.0f, ", ghz * latency<false>((size_t*)b, BYTES));
    printf("block = %.0f, ", ghz * time_of([&] { nothing<<<1000 * count, BLOCK, most>>>(); }) / 1000);
    printf("line = %.2g }\n", ghz * time_of([&] { look_up<<<blocks, BLOCK>>>(a, b); }) * count / threads / ROUNDS);

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 100; node++) nothing<<<1, 32, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    const double launch = time_of([] { nothing<<<1, 32>>>(); }, 2000);
    printf("microseconds = { launch = %.2g, ", launch / 1e3);
    printf("graph_node = %.2g, ", time_of([&] { CHECK(cudaGraphLaunch(ready, stream)); }, 20) / 100 / 1e3);
    const auto ask = [&] {
        nothing<<<1, 32>>>();
        CHECK(cudaMemcpy(pageable.data(), a, 4, cudaMemcpyDefault));
    };
    printf("fetch = %.2g }\n", (time_of(ask, 200) - launch) / 1e3);
}
