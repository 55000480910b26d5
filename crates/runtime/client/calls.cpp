// The functions of CUDA's runtime. Nearly all only spread their arguments into words and send them.
#include <cuda_runtime_api.h>

#include <type_traits>

#include "arrays.h"
#include "client.h"

namespace warpbook {
namespace {

template <class T> void spread(Request &request, T value) {
    static_assert(std::is_scalar_v<T>, "a struct needs a `spread` of its own");
    request.words[request.count++] = (Word)value;
}

template <class... Values> void spread_all(Request &request, Values... values);

void spread(Request &r, dim3 size) { spread_all(r, size.x, size.y, size.z); }
void spread(Request &r, cudaExtent size) { spread_all(r, size.width, size.height, size.depth); }
void spread(Request &r, cudaPitchedPtr box) { spread_all(r, box.ptr, box.pitch, box.pitch * box.ysize); }
void spread(Request &r, cudaMemLocation place) {
    spread_all(r, place.type == cudaMemLocationTypeDevice ? place.id : cudaCpuDeviceId);
}

// A null pointer to parameters is sent as zeros, which Warpbook refuses.
template <class T> T or_zeros(const T *given) { return given ? *given : T{}; }

void spread(Request &r, const cudaKernelNodeParams *given) {
    const auto p = or_zeros(given);
    spread_all(r, p.func, p.gridDim, p.blockDim, p.kernelParams, p.sharedMemBytes);
}

void spread(Request &r, const cudaMemsetParams *given) {
    const auto p = or_zeros(given);
    spread_all(r, p.dst, p.pitch, p.value, p.elementSize, p.width, p.height);
}

void spread(Request &r, const cudaHostNodeParams *given) {
    const auto p = or_zeros(given);
    spread_all(r, p.fn, p.userData);
}

void spread(Request &r, const cudaMemcpy3DParms *given) {
    auto p = or_zeros(given);
    const auto corner = [](cudaArray_t array, cudaPitchedPtr box, cudaPos at) {
        if (array) box = array->box, at.x *= array->element_bytes;
        box.ptr = (char *)box.ptr + (at.z * box.ysize + at.y) * box.pitch + at.x;
        return box;
    };
    // Where an array takes part, the width counts elements and not bytes.
    if (cudaArray_t array = p.dstArray ? p.dstArray : p.srcArray) p.extent.width *= array->element_bytes;
    spread_all(r, corner(p.dstArray, p.dstPtr, p.dstPos), corner(p.srcArray, p.srcPtr, p.srcPos), p.extent, p.kind);
}

void spread(Request &r, const cudaLaunchConfig_t *given) {
    const auto p = or_zeros(given);
    bool cooperative = false;
    dim3 cluster(0, 0, 0);
    for (const cudaLaunchAttribute *it = p.attrs; it < p.attrs + p.numAttrs; it++) {
        cooperative |= it->id == cudaLaunchAttributeCooperative && it->val.cooperative;
        if (it->id == cudaLaunchAttributeClusterDimension)
            cluster = dim3(it->val.clusterDim.x, it->val.clusterDim.y, it->val.clusterDim.z);
    }
    spread_all(r, p.gridDim, p.blockDim, cluster, p.dynamicSmemBytes, p.stream, cooperative);
}

template <class... Values> void spread_all(Request &request, Values... values) { (spread(request, values), ...); }

template <class... Values> cudaError_t forward(const char *name, Values... values) {
    Request request{name};
    spread_all(request, values...);
    return (cudaError_t)send(request);
}

template <const char *Name, class Signature> struct Forwarder;
template <const char *Name, class... Parameters> struct Forwarder<Name, cudaError_t(Parameters...)> {
    using Type = cudaError_t(Parameters...);
    static cudaError_t function(Parameters... values) { return forward(Name, values...); }
};

// The launch's shape, on its way from `<<<...>>>` to the kernel's host function. The kernel's
// arguments are worked out in between, and may launch kernels of their own.
struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};
constexpr int MOST_NESTED = 16;
thread_local Configuration configurations[MOST_NESTED];
thread_local unsigned depth;

}  // namespace
}  // namespace warpbook

using namespace warpbook;

// Defines a function with the very signature that this release's header declares for it. `ifunc`
// lets the loader bind that name to a template's instance.
#define CALL(name)                                                                          \
    static constexpr char name_of_##name[] = #name;                                         \
    using Forwarder_##name = Forwarder<name_of_##name, decltype(name)>;                     \
    extern "C" Forwarder_##name::Type *choose_##name() { return Forwarder_##name::function; } \
    extern "C" Forwarder_##name::Type name __attribute__((ifunc("choose_" #name)));
#define ERROR(number, name, text)
#include "tables.inc"
#undef CALL
#undef ERROR

static const char *describe(cudaError_t error, bool by_name) {
    switch ((int)error) {
#define CALL(name)
#define ERROR(number, name, text) case number: return by_name ? name : text;
#include "tables.inc"
    }
    return "unrecognized error code";
}

extern "C" {

const char *cudaGetErrorName(cudaError_t error) { return describe(error, true); }
const char *cudaGetErrorString(cudaError_t error) { return describe(error, false); }
// Warpbook answers a name that it does not know with an `unsupported` finding.
int warpbook_lacks(const char *name) { return call(name); }
// A chapter's generated `main` calls these two around the student's function.
void warpbook_receive_arrays(void **pointers) { call("receiveArrays", pointers); }
void warpbook_return_arrays() { call("returnArrays"); }
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

// The rest is what the code that nvcc generates calls. Source files register in the order in which
// they were linked, so a file's handle is its number.
void **__cudaRegisterFatBinary(void *) {
    static Word registered;
    return (void **)++registered;
}
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 1; }

void __cudaRegisterFunction(void **file, const char *function, char *, const char *name, int, void *, void *, void *,
                            void *, int *) {
    call("registerKernel", file, function, name, __builtin_strlen(name));
}

void __cudaRegisterVar(void **file, char *variable, char *, const char *name, int, size_t, int, int) {
    call("registerVariable", file, variable, name, __builtin_strlen(name));
}

void __cudaRegisterManagedVar(void **file, void **pointer, char *, const char *name, int, size_t, int, int) {
    call("registerManagedVariable", file, pointer, name, __builtin_strlen(name));
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    configurations[depth++ % MOST_NESTED] = {grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream) {
    const Configuration &last = configurations[--depth % MOST_NESTED];
    *grid = last.grid, *block = last.block, *shared_bytes = last.shared_bytes, *stream = last.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *function) { return *kernel = function, cudaSuccess; }

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                               cudaStream_t stream) {
    return forward("launch", kernel, grid, block, arguments, shared_bytes, stream);
}
decltype(__cudaLaunchKernel) __cudaLaunchKernel_ptsz __attribute__((alias("__cudaLaunchKernel")));
}
