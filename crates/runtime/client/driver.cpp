// The core of the driver API, in terms of the runtime's. The two give their errors the same numbers.
// A context is just its device, and a module must hold PTX.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <string_view>

#include "client.h"

using namespace warpbook;

namespace {

CUcontext context_of(int device) { return (CUcontext)(Word)(device + 1); }

// The text of the PTX in a module's image, which is that text or a fatbin with it uncompressed.
std::string_view ptx_in(const char *image) {
    struct Fatbin {
        uint32_t magic;
        uint16_t version, header_bytes;
        uint64_t bytes;
    };
    const bool is_fatbin = strncmp(image, "\x50\xed\x55\xba", 4) == 0;
    const Fatbin *fatbin = (const Fatbin *)image;
    const std::string_view all(image, is_fatbin ? fatbin->header_bytes + fatbin->bytes : strlen(image));
    const size_t start = all.find(".version ");
    if (start == all.npos) return {};
    const std::string_view text = all.substr(start, all.find('\0', start) - start);
    return text.find(".entry ") == text.npos ? std::string_view() : text;
}

}  // namespace

#define AS(name, parameters, runtime_call) \
    extern "C" CUresult name parameters { return (CUresult)(runtime_call); }

AS(cuInit, (unsigned), cudaSuccess)
AS(cuDriverGetVersion, (int *version), cudaDriverGetVersion(version))
AS(cuGetErrorName, (CUresult error, const char **name), (*name = cudaGetErrorName((cudaError_t)error), 0))
AS(cuGetErrorString, (CUresult error, const char **text), (*text = cudaGetErrorString((cudaError_t)error), 0))

AS(cuDeviceGetCount, (int *count), cudaGetDeviceCount(count))
AS(cuDeviceGet, (CUdevice *device, int number), (*device = number, cudaInitDevice(number, 0, 0)))
AS(cuDeviceGetAttribute, (int *value, CUdevice_attribute which, CUdevice device),
   cudaDeviceGetAttribute(value, (cudaDeviceAttr)which, device))
AS(cuDeviceTotalMem, (size_t *bytes, CUdevice), cudaMemGetInfo(nullptr, bytes))

extern "C" CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    cudaDeviceProp properties = {};
    const cudaError_t error = cudaGetDeviceProperties(&properties, device);
    snprintf(name, room, "%s", properties.name);
    return (CUresult)error;
}

#if CUDA_VERSION >= 13000
AS(cuCtxCreate, (CUcontext *made, CUctxCreateParams *, unsigned, CUdevice device),
   (*made = context_of(device), cudaSetDevice(device)))
#else
AS(cuCtxCreate, (CUcontext *made, unsigned, CUdevice device), (*made = context_of(device), cudaSetDevice(device)))
#endif
AS(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), (*context = context_of(device), 0))
AS(cuDevicePrimaryCtxRelease, (CUdevice), cudaSuccess)
AS(cuCtxSetCurrent, (CUcontext context), context ? cudaSetDevice((Word)context - 1) : cudaSuccess)
AS(cuCtxSynchronize, (), cudaDeviceSynchronize())
AS(cuCtxDestroy, (CUcontext), cudaDeviceSynchronize())

AS(cuMemAlloc, (CUdeviceptr *memory, size_t bytes), cudaMalloc((void **)memory, bytes))
AS(cuMemFree, (CUdeviceptr memory), cudaFree((void *)memory))
AS(cuMemcpyHtoD, (CUdeviceptr to, const void *from, size_t bytes),
   cudaMemcpy((void *)to, from, bytes, cudaMemcpyHostToDevice))
AS(cuMemcpyDtoH, (void *to, CUdeviceptr from, size_t bytes), cudaMemcpy(to, (void *)from, bytes, cudaMemcpyDeviceToHost))
AS(cuMemsetD8, (CUdeviceptr to, unsigned char value, size_t bytes), cudaMemset((void *)to, value, bytes))

extern "C" CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    const std::string_view ptx = ptx_in((const char *)image);
    return (CUresult)call("cuModuleLoadData", module, ptx.data(), ptx.size());
}

AS(cuModuleUnload, (CUmodule), cudaSuccess)
AS(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name),
   call("cuModuleGetFunction", module, function, name, strlen(name)))

extern "C" CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                                   unsigned y, unsigned z, unsigned shared_bytes, CUstream stream, void **arguments,
                                   void **extra) {
    if (extra) return (CUresult)call("CU_LAUNCH_PARAM_BUFFER_POINTER");
    return (CUresult)cudaLaunchKernel(function, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared_bytes, stream);
}

// The largest block that fills a multiprocessor best, and how many of those fill the device.
extern "C" CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                                     CUoccupancyB2DSize shared_for, size_t shared_bytes, int limit) {
    const int multiprocessors = pose().multiprocessors;
    *grid = *block = 0;
    for (int threads = limit > 0 && limit < 1024 ? limit : 1024, blocks; threads > 0; threads -= 32) {
        const size_t bytes = shared_for ? shared_for(threads) : shared_bytes;
        if (int error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, bytes))
            return (CUresult)error;
        if (blocks * multiprocessors * threads > *grid * *block) *grid = blocks * multiprocessors, *block = threads;
    }
    return CUDA_SUCCESS;
}

AS(cuTensorMapEncodeTiled,
   (CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *array, const cuuint64_t *sizes,
    const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill),
   call("cuTensorMapEncodeTiled", map, type, rank, array, sizes, strides, box, steps, interleave, swizzle, promotion, fill))

// This is how a program reaches the driver without being linked to it.
extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                                        unsigned long long, cudaDriverEntryPointQueryResult *status) {
    const struct {
        std::string_view name;
        void *function;
        unsigned since;
    } offered[] = {
        {"cuGetErrorName", (void *)cuGetErrorName, 6000},
        {"cuGetErrorString", (void *)cuGetErrorString, 6000},
        {"cuDeviceGetAttribute", (void *)cuDeviceGetAttribute, 2000},
        {"cuTensorMapEncodeTiled", (void *)cuTensorMapEncodeTiled, 12000},
    };
    void *found = nullptr;
    unsigned since = 0;
    for (const auto &it : offered)
        if (it.name == name) found = it.function, since = it.since;
    return (cudaError_t)call("cudaGetDriverEntryPoint", name, strlen(name), function, status, found, version >= since,
                             version <= CUDART_VERSION);
}

extern "C" cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                               cudaDriverEntryPointQueryResult *status) {
    return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}

// A program that compiles with NVRTC uses the real library. Where it asks for machine code, the
// linker's --wrap sends it here, and it gets the PTX that the simulator needs.
extern "C" {
__attribute__((weak)) int nvrtcGetPTX(void *program, char *text);
__attribute__((weak)) int nvrtcGetPTXSize(void *program, size_t *bytes);
int __wrap_nvrtcGetCUBIN(void *program, char *code) { return nvrtcGetPTX(program, code); }
int __wrap_nvrtcGetCUBINSize(void *program, size_t *bytes) { return nvrtcGetPTXSize(program, bytes); }
}
