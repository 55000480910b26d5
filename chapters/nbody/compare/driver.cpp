// Runs one C++ version of a force for `nbody compare`, on each job file among its arguments.
//
// A job is raw numbers of the type `real`: the number of bodies, of runs, and softening_squared;
// then the arrays that the force reads. It is overwritten with: 1 if the loop ran on a GPU, else 0;
// each run's milliseconds; the arrays that the force fills.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

#include <sysexits.h>

#ifdef HERMITE
#include "hermite.h"
using real = double;
using Row = real4;
constexpr int ARRAYS = 2;  // So many go in, and so many come out.

static void force(const Row* in, Row* out, int n, real softening_squared)
{
    gravity_jerk(in, in + n, out, out + n, n, softening_squared);
}
#else
#include "gravity.h"
using real = float;
using Row = float4;
constexpr int ARRAYS = 1;
constexpr auto force = gravity;
#endif

// Fills `out`, and returns the numbers that go before it in the answer.
static std::vector<real> measure(const Row* in, Row* out, int n, real softening_squared, int runs)
{
    const int rows = ARRAYS * n;
    const size_t bytes = rows * sizeof(Row);
    const std::vector<unsigned char> poison(bytes, 0xff);
    std::memcpy(out, poison.data(), bytes);

    std::vector<real> report(1 + runs);
    bool on_gpu;
    // ANCHOR: data
#pragma acc data copyin(in[0:rows], out[0:rows])
#pragma omp target data map(to: in[0:rows], out[0:rows])
    {
        for (int run = 0; run < runs; ++run) {
            const auto start = std::chrono::steady_clock::now();
            force(in, out, n, softening_squared);
            const auto time = std::chrono::steady_clock::now() - start;
            report[1 + run] = std::chrono::duration<real, std::milli>(time).count();
        }
        // A loop on the GPU writes the GPU's copy, and leaves the poison in the host's.
        on_gpu = std::memcmp(out, poison.data(), bytes) == 0;
        if (on_gpu) {
#pragma acc update self(out[0:rows])
#pragma omp target update from(out[0:rows])
        }
    }
    // ANCHOR_END: data
#ifdef _NVHPC_STDPAR_GPU
    on_gpu = !pulled_on_host;
#endif
    report[0] = on_gpu;
    return report;
}

static bool work(const char* job)
{
    real header[3];
    std::FILE* file = std::fopen(job, "rb");
    if (!file || std::fread(header, sizeof header, 1, file) != 1) return false;
    const size_t n = header[0], rows = ARRAYS * n;
    std::vector<Row> in(rows), out(rows);
    if (std::fread(in.data(), sizeof(Row), rows, file) != rows) return false;

    const auto report = measure(in.data(), out.data(), n, header[2], header[1]);
    file = std::freopen(job, "wb", file);
    return file && std::fwrite(report.data(), sizeof(real), report.size(), file) == report.size()
        && std::fwrite(out.data(), sizeof(Row), rows, file) == rows && std::fclose(file) == 0;
}

int main(int argc, char** argv)
{
    for (int job = 1; job < argc; ++job) {
        if (!work(argv[job])) {
            std::perror(argv[job]);
            return EX_IOERR;
        }
    }
}
