// expect: pass
// The device-wide algorithms, on enough values for several blocks.
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <cstdio>
#include <cub/cub.cuh>
#include <numeric>

struct Odd {
    __host__ __device__ bool operator()(int v) const { return v & 1; }
};

template <class Algorithm> void with_scratch(Algorithm algorithm) {
    size_t bytes = 0;
    void *scratch;
    algorithm(nullptr, bytes);
    cudaMalloc(&scratch, bytes);
    algorithm(scratch, bytes);
    cudaFree(scratch);
}

int main() {
    const int n = 30000;
    thrust::host_vector<int> values(n), expected(n);
    for (int i = 0; i < n; i++) values[i] = i * 7919 % 1009;
    thrust::device_vector<int> in = values, out(n), count(1);
    int *from = in.data().get(), *to = out.data().get(), *number = count.data().get();
    const auto check = [&](const char *name, int length) {
        const thrust::host_vector<int> got = out;
        if (!std::equal(got.begin(), got.begin() + length, expected.begin())) printf("wrong %s\n", name);
    };

    with_scratch([&](void *p, size_t &bytes) { cub::DeviceReduce::Sum(p, bytes, from, to, n); });
    expected[0] = std::accumulate(values.begin(), values.end(), 0);
    check("sum", 1);
    with_scratch([&](void *p, size_t &bytes) { cub::DeviceScan::InclusiveSum(p, bytes, from, to, n); });
    std::partial_sum(values.begin(), values.end(), expected.begin());
    check("scan", n);
    with_scratch([&](void *p, size_t &bytes) { cub::DeviceSelect::If(p, bytes, from, to, number, n, Odd()); });
    check("select", std::copy_if(values.begin(), values.end(), expected.begin(), Odd()) - expected.begin());
    with_scratch([&](void *p, size_t &bytes) { cub::DeviceHistogram::HistogramEven(p, bytes, from, to, 5, 0, 1024, n); });
    for (int bin = 0; bin < 4; bin++) expected[bin] = std::count_if(values.begin(), values.end(), [=](int v) { return v / 256 == bin; });
    check("histogram", 4);
    with_scratch([&](void *p, size_t &bytes) { cub::DeviceRadixSort::SortKeys(p, bytes, from, to, n); });
    expected = values;
    std::sort(expected.begin(), expected.end());
    check("radix sort", n);

    thrust::transform(in.begin(), in.end(), out.begin(), [] __device__(int v) { return v; });
    thrust::sort(out.begin(), out.end(), [] __device__(int a, int b) { return a < b; });
    check("merge sort", n);
    puts(thrust::count_if(in.begin(), in.end(), Odd()) == count[0] ? "ok" : "wrong");
}
