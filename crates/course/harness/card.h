// For a function on a card. The task `time` appends lines of "KIND MILLISECONDS NAME" to the file:
// `call` for a whole call, `round` before the kernels of one call, and `kernel` for each of those.
#include <cxxabi.h>
#include <sys/file.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace warpbook_main {
namespace {

constexpr float WARM_UP_MS = 40, MEASURING_MS = 150, LONG_MS = 400;
constexpr int FEWEST_REPEATS = 5, MOST_REPEATS = 200, ROUNDS = 3;

// An error here comes from the function's work, since the arrays are known to be good.
void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

// `warpbook bench` runs several programs at once, and names a file that they lock. They share the card
// (LOCK_SH), except that one which is timing has it alone (LOCK_EX).
void take_turn(int kind) {
    static const char *const path = getenv("WARPBOOK_TURNS");
    if (!path) return;
    static const int file = open(path, O_RDONLY);
    if (flock(file, kind) != 0) trouble("cannot lock the file that WARPBOOK_TURNS names");
}

cudaEvent_t new_event() {
    cudaEvent_t event;
    check(cudaEventCreate(&event));
    return event;
}

float between(cudaEvent_t start, cudaEvent_t stop) {
    float milliseconds;
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds;
}

struct Launch {
    const void *kernel;
    cudaEvent_t start, stop;
};

// Where to list launches, if they are being timed.
std::vector<Launch> *launches;
bool has_other_streams;

// Kernels register before `main`, so this is made on first use.
std::map<const void *, const char *> &symbols() {
    static std::map<const void *, const char *> symbols;
    return symbols;
}

std::string name_of(const void *kernel) {
    const char *symbol = symbols().count(kernel) ? symbols()[kernel] : "kernel";
    const char *plain = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    return plain ? plain : symbol;
}

template <class Start> cudaError_t watch_launch(const void *kernel, cudaStream_t stream, Start start) {
    has_other_streams |= stream != nullptr;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (launches) cudaStreamIsCapturing(stream, &capture);
    if (!launches || capture != cudaStreamCaptureStatusNone) return start();

    const Launch launch = {kernel, new_event(), new_event()};
    check(cudaEventRecord(launch.start, stream));
    const cudaError_t error = start();
    check(cudaEventRecord(launch.stop, stream));
    // The function may launch from several host threads.
    static bool is_busy;
    while (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE)) {}
    launches->push_back(launch);
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
    return error;
}

inline void add(void **pointer, Memory memory, Use use) {
    take_turn(LOCK_SH);
    Array &array = next_array(memory, use);
    allocate(pointer, array);
    map_from_file(array);
}

void copy(void *to, const void *from, const Array &array) {
    if (array.memory == Device) check(cudaMemcpy(to, from, array.bytes, cudaMemcpyDefault));
    else memcpy(to, from, array.bytes);
}

// Between timed calls, only what a call changes is put back. That includes where managed pages lie.
void prepare(bool wholly) {
    for (Array *array = arrays; array < arrays + array_count; array++)
        if (wholly || array->use == Update || array->memory == Managed) copy(array->pointer, array->stored, *array);
    check(cudaDeviceSynchronize());
}

template <class Function> float time_call(Function function) {
    static const cudaEvent_t start = new_event(), stop = new_event();
    check(cudaEventRecord(start, nullptr));
    function();
    check(cudaSetDevice(0));
    // The default stream need not wait for the others.
    if (has_other_streams) check(cudaDeviceSynchronize());
    check(cudaEventRecord(stop, nullptr));
    check(cudaDeviceSynchronize());
    return between(start, stop);
}

template <class Function> void measure(Function function) {
    FILE *log = fopen(arguments[1], "a");
    if (!log) trouble("cannot open the file of the arrays");
    const auto again = [&] { return prepare(false), time_call(function); };
    // The first call also loads the kernels.
    prepare(true), time_call(function);
    take_turn(LOCK_EX);
    const float once = std::max(again(), 1e-3f);
    const auto fitting = [&](float milliseconds) { return (int)std::min<float>(milliseconds / once, MOST_REPEATS); };

    for (int i = fitting(WARM_UP_MS); i > 0; i--) again();
    for (int i = once > LONG_MS ? 2 : std::max(fitting(MEASURING_MS), FEWEST_REPEATS); i > 0; i--)
        fprintf(log, "call %g \n", again());
    // Events around each launch take time of their own, so these calls are not among those above.
    for (int i = once > LONG_MS ? 1 : ROUNDS; i > 0; i--) {
        std::vector<Launch> seen;
        launches = &seen, again(), launches = nullptr;
        fprintf(log, "round 0 \n");
        for (const Launch &launch : seen)
            fprintf(log, "kernel %g %s\n", between(launch.start, launch.stop), name_of(launch.kernel).c_str());
    }
    take_turn(LOCK_SH);
    if (fclose(log) != 0) trouble("cannot write the times");
}

template <class Function> void run(Function function) {
    if (task_is("time")) measure(function);
    prepare(true), time_call(function);
    for (Array *array = arrays; array < arrays + array_count; array++) copy(array->stored, array->pointer, *array);
}

}  // namespace
}  // namespace warpbook_main

// The linker sends these calls of nvcc's generated code through here.
extern "C" {

void __real___cudaRegisterFunction(void **, const char *, char *, const char *, int, void *, void *, void *, void *, void *);
void __wrap___cudaRegisterFunction(void **file, const char *function, char *device, const char *symbol, int limit,
                                   void *a, void *b, void *c, void *d, void *e) {
    warpbook_main::symbols()[function] = symbol;
    __real___cudaRegisterFunction(file, function, device, symbol, limit, a, b, c, d, e);
}

#define WARPBOOK_WATCH(name)                                                                                  \
    cudaError_t __real_##name(const void *, dim3, dim3, void **, size_t, cudaStream_t);                       \
    cudaError_t __wrap_##name(const void *kernel, dim3 grid, dim3 block, void **values, size_t shared,        \
                              cudaStream_t stream) {                                                          \
        return warpbook_main::watch_launch(                                                                   \
            kernel, stream, [&] { return __real_##name(kernel, grid, block, values, shared, stream); });      \
    }
WARPBOOK_WATCH(cudaLaunchKernel)

// From CUDA 13 on, `<<<...>>>` names a kernel by a handle.
#if CUDART_VERSION >= 13000
WARPBOOK_WATCH(__cudaLaunchKernel)
cudaError_t __real___cudaGetKernel(const void **, const void *);
cudaError_t __wrap___cudaGetKernel(const void **handle, const void *function) {
    const cudaError_t error = __real___cudaGetKernel(handle, function);
    auto &symbols = warpbook_main::symbols();
    if (error == cudaSuccess && symbols.count(function)) symbols[*handle] = symbols[function];
    return error;
}
#endif

cudaError_t __real_cudaLaunchKernelExC(const cudaLaunchConfig_t *, const void *, void **);
cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **values) {
    return warpbook_main::watch_launch(kernel, config ? config->stream : nullptr,
                                       [&] { return __real_cudaLaunchKernelExC(config, kernel, values); });
}

cudaError_t __real_cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
cudaError_t __wrap_cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
    warpbook_main::has_other_streams |= stream != nullptr;
    return __real_cudaGraphLaunch(graph, stream);
}
}
