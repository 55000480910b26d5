// The answers of the chapter `sorting`, and the same work done by NVIDIA's library CUB.

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

constexpr int DIGITS = 256, PASSES = 4;

// The digit that has this many bits, from bit `lowest` up.
static int digit_of(unsigned key, int lowest, int bits)
{
    return key >> lowest & ((1 << bits) - 1);
}

// For each value of that digit, the number of keys in which it is smaller.
static std::vector<int> starts_of(const unsigned* keys, int n, int lowest, int bits)
{
    std::vector<int> counts(1 << bits), starts(1 << bits);
    for (int i = 0; i < n; i++) counts[digit_of(keys[i], lowest, bits)]++;
    std::partial_sum(counts.begin(), counts.end() - 1, starts.begin() + 1);
    return starts;
}

// Sorts by that digit, stably. Returns where the keys with each value end.
static std::vector<int> distribute(const unsigned* from, unsigned* to, int n, int lowest, int bits)
{
    std::vector<int> next = starts_of(from, n, lowest, bits);
    for (int i = 0; i < n; i++) to[next[digit_of(from[i], lowest, bits)]++] = from[i];
    return next;
}

// std::sort is too slow at a card's size. The highest 8 bits go first here, since that leaves parts
// which fit in the processor's cache.
void sort(const unsigned* in, unsigned* out, int n)
{
    unsigned* part = out;
    std::vector<unsigned> spare;
    for (int end : distribute(in, out, n, 24, 8)) {
        int length = out + end - part;
        spare.resize(length);
        distribute(part, spare.data(), length, 0, 12);
        distribute(spare.data(), part, length, 12, 12);
        part += length;
    }
}

void sort_tiles(const unsigned* in, unsigned* out, int n)
{
    std::copy(in, in + n, out);
    for (long i = 0; i < n; i += 1024) std::sort(out + i, out + std::min<long>(i + 1024, n));
}

void merge(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    std::merge(a, a + m, b, b + n, out);
}

void split(const unsigned* in, unsigned* out, int n, int bit)
{
    std::copy(in, in + n, out);
    std::stable_partition(out, out + n, [&](unsigned key) { return (key >> bit & 1) == 0; });
}

void find_starts(const unsigned* in, int* starts, int n)
{
    for (int pass = 0; pass < PASSES; pass++)
        std::copy_n(starts_of(in, n, 8 * pass, 8).begin(), DIGITS, starts + pass * DIGITS);
}

static void rank_groups(const unsigned* in, int* ranks, int n, int pass, int group)
{
    std::array<int, DIGITS> seen;
    for (int i = 0; i < n; i++) {
        if (i % group == 0) seen.fill(0);
        ranks[i] = seen[digit_of(in[i], 8 * pass, 8)]++;
    }
}

void rank_rows(const unsigned* in, int* ranks, int n, int pass)
{
    rank_groups(in, ranks, n, pass, 32);
}

void rank_strips(const unsigned* in, int* ranks, int n, int pass)
{
    rank_groups(in, ranks, n, pass, 512);
}

void find_median(const unsigned* in, unsigned* median, int n)
{
    std::vector<unsigned> keys(in, in + n);
    std::nth_element(keys.begin(), keys.begin() + n / 2, keys.end());
    *median = n > 0 ? keys[n / 2] : 0;
}

static void sort_in_place(unsigned* keys, int n)
{
    sort(std::vector<unsigned>(keys, keys + n).data(), keys, n);
}

// Turns random keys into the kind that `keys` names.
void make_keys(unsigned* in, int n, const char* keys)
{
    auto is = [&](const char* kind) { return strcmp(keys, kind) == 0; };
    auto change = [&](auto how) { std::transform(in, in + n, in, how); };

    if (is("equal")) change([](unsigned) { return 0x9e3779b9; });
    // Each digit has one of two values, so there are 16 different keys.
    if (is("few")) change([](unsigned key) { return key & 0x80100401; });
    // Half of these are the largest key there is, with which the stages fill up their last tile.
    if (is("extreme")) change([](unsigned key) { return key & 256 ? ~0u : key & 512 ? 0 : key; });
    if (is("sorted") || is("reversed")) sort_in_place(in, n);
    if (is("reversed")) std::reverse(in, in + n);
}

// Cuts such an array in two, and sorts both parts. So "sorted" puts all of `a` before all of `b`.
void make_halves(unsigned* a, unsigned* b, int m, int n, const char* keys)
{
    std::vector<unsigned> all(a, a + m);
    all.insert(all.end(), b, b + n);
    make_keys(all.data(), m + n, keys);
    sort(all.data(), a, m);
    sort(all.data() + m, b, n);
}

#ifdef __CUDACC__
#include <cub/device/device_merge.cuh>
#include <cub/device/device_radix_sort.cuh>

// Called with no room, a function of CUB's says how much it needs. Like the stages, this allocates
// only on the first call. All calls of one program have the same size.
template <class Call> static void with_room(Call call)
{
    static void* room = nullptr;
    static size_t bytes = 0;
    if (room == nullptr) {
        call(nullptr, bytes);
        cudaMalloc(&room, bytes);
    }
    call(room, bytes);
}

void baseline_cub(const unsigned* in, unsigned* out, int n)
{
    with_room([&](void* room, size_t& bytes) {
        cub::DeviceRadixSort::SortKeys(room, bytes, in, out, n);
    });
}

void baseline_cub_merge(const unsigned* a, const unsigned* b, unsigned* out, int m, int n)
{
    with_room([&](void* room, size_t& bytes) {
        cub::DeviceMerge::MergeKeys(room, bytes, a, m, b, n, out);
    });
}
#endif
