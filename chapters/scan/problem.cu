// The answers of the chapter `scan`, and the same work done by NVIDIA's library CUB.

#include <random>

void sum(const float* in, float* total, int n)
{
    double exact = 0;
    for (int i = 0; i < n; i++) exact += in[i];
    *total = exact;
}

void scan(const int* in, int* out, int n)
{
    int so_far = 0;
    for (int i = 0; i < n; i++) out[i] = so_far += in[i];
}

static void scan_groups(const int* in, int* out, int n, int group)
{
    for (int i = 0; i < n; i++) out[i] = i % group == 0 ? in[i] : out[i - 1] + in[i];
}

void scan_warps(const int* in, int* out, int n) { scan_groups(in, out, n, 32); }
void scan_blocks(const int* in, int* out, int n) { scan_groups(in, out, n, 1024); }
void scan_tiles(const int* in, int* out, int n) { scan_groups(in, out, n, 4096); }

void compact(const int* in, int* out, int* count, int n)
{
    int kept = 0;
    for (int i = 0; i < n; i++)
        if (in[i] % 2 != 0) out[kept++] = in[i];
    *count = kept;
}

void encode_runs(const int* in, int* values, int* lengths, int* count, int n)
{
    int run = -1;
    for (int i = 0; i < n; i++) {
        if (i == 0 || in[i] != in[i - 1]) {
            values[++run] = in[i];
            lengths[run] = 0;
        }
        lengths[run]++;
    }
    *count = run + 1;
}

// Repeats values, so that a run is about `repeats` long.
void make_runs(int* in, int n, int repeats, unsigned seed)
{
    std::minstd_rand random(seed);
    for (int i = 1; i < n; i++)
        if (repeats > 1 && random() % repeats != 0) in[i] = in[i - 1];
}

#ifdef __CUDACC__
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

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

struct IsOdd {
    __device__ bool operator()(int value) const { return value & 1; }
};

void baseline_cub_sum(const float* in, float* total, int n)
{
    with_room([&](void* room, size_t& bytes) { cub::DeviceReduce::Sum(room, bytes, in, total, n); });
}

void baseline_cub_scan(const int* in, int* out, int n)
{
    with_room([&](void* room, size_t& bytes) { cub::DeviceScan::InclusiveSum(room, bytes, in, out, n); });
}

void baseline_cub_select(const int* in, int* out, int* count, int n)
{
    with_room([&](void* room, size_t& bytes) { cub::DeviceSelect::If(room, bytes, in, out, count, n, IsOdd()); });
}

void baseline_cub_encode(const int* in, int* values, int* lengths, int* count, int n)
{
    with_room([&](void* room, size_t& bytes) {
        cub::DeviceRunLengthEncode::Encode(room, bytes, in, values, lengths, count, n);
    });
}
#endif
