// The calls that fill one of CUDA's structs, whose layout differs from release to release. The
// simulated device has the limits of its compute capability, and few multiprocessors.
#include <cuda_runtime_api.h>

#include <cstdio>

#include "client.h"

using namespace warpbook;

namespace {

// Each limit or feature: its member of cudaDeviceProp, its attribute, and its value.
#define PROPERTIES(X)                                                                          \
    X(major, ComputeCapabilityMajor, posed.capability / 10)                                    \
    X(clusterLaunch, ClusterLaunch, posed.capability >= 90)                                    \
    X(multiProcessorCount, MultiProcessorCount, posed.multiprocessors)                         \
    X(warpSize, WarpSize, 32)                                                                  \
    X(maxThreadsPerBlock, MaxThreadsPerBlock, 1024)                                            \
    X(maxThreadsDim[0], MaxBlockDimX, 1024)                                                    \
    X(maxThreadsDim[1], MaxBlockDimY, 1024)                                                    \
    X(maxThreadsDim[2], MaxBlockDimZ, 64)                                                      \
    X(maxGridSize[0], MaxGridDimX, INT32_MAX)                                                  \
    X(maxGridSize[1], MaxGridDimY, 65535)                                                      \
    X(maxGridSize[2], MaxGridDimZ, 65535)                                                      \
    X(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, 2048)                          \
    X(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, 32)                              \
    X(sharedMemPerBlock, MaxSharedMemoryPerBlock, 48 << 10)                                    \
    X(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, posed.shared_limit)                \
    X(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, posed.shared_limit + 1024) \
    X(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock, 1024)                           \
    X(totalConstMem, TotalConstantMemory, 64 << 10)                                            \
    X(regsPerBlock, MaxRegistersPerBlock, 64 << 10)                                            \
    X(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 64 << 10)                          \
    X(memPitch, MaxPitch, INT32_MAX)                                                           \
    X(textureAlignment, TextureAlignment, 512)                                                 \
    X(texturePitchAlignment, TexturePitchAlignment, 32)                                        \
    X(surfaceAlignment, SurfaceAlignment, 512)                                                 \
    X(maxTexture1D, MaxTexture1DWidth, 131072)                                                 \
    X(maxTexture2D[0], MaxTexture2DWidth, 131072)                                              \
    X(maxTexture2D[1], MaxTexture2DHeight, 65536)                                              \
    X(maxTexture3D[0], MaxTexture3DWidth, 16384)                                               \
    X(maxTexture3D[1], MaxTexture3DHeight, 16384)                                              \
    X(maxTexture3D[2], MaxTexture3DDepth, 16384)                                               \
    X(memoryBusWidth, GlobalMemoryBusWidth, 5120)                                              \
    X(l2CacheSize, L2CacheSize, 40 << 20)                                                      \
    X(persistingL2CacheMaxSize, MaxPersistingL2CacheSize, 30 << 20)                            \
    X(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize, 128 << 20)                         \
    X(asyncEngineCount, AsyncEngineCount, 3)                                                   \
    X(concurrentKernels, ConcurrentKernels, 1)                                                 \
    X(canMapHostMemory, CanMapHostMemory, 1)                                                   \
    X(hostRegisterSupported, HostRegisterSupported, 1)                                         \
    X(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem, 1)                 \
    X(unifiedAddressing, UnifiedAddressing, 1)                                                 \
    X(managedMemory, ManagedMemory, 1)                                                         \
    X(concurrentManagedAccess, ConcurrentManagedAccess, 1)                                     \
    X(memoryPoolsSupported, MemoryPoolsSupported, 1)                                           \
    X(cooperativeLaunch, CooperativeLaunch, 1)                                                 \
    X(computePreemptionSupported, ComputePreemptionSupported, 1)                               \
    X(streamPrioritiesSupported, StreamPrioritiesSupported, 1)                                 \
    X(globalL1CacheSupported, GlobalL1CacheSupported, 1)                                       \
    X(localL1CacheSupported, LocalL1CacheSupported, 1)

// Programs divide by these, so they are not zero. They say nothing of the simulator's speed.
constexpr int CLOCK_KHZ = 1000000;

// An attribute that is not listed is a feature that the device lacks.
int attribute(cudaDeviceAttr which, int device) {
    const Pose posed = pose();
    switch (which) {
#define X(member, name, value) case cudaDevAttr##name: return value;
        PROPERTIES(X)
#undef X
        case cudaDevAttrClockRate:
        case cudaDevAttrMemoryClockRate: return CLOCK_KHZ;
        case cudaDevAttrGpuOverlap: return 1;
        case cudaDevAttrPciBusId: return device;
        default: return 0;
    }
}

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr which, int device) {
    const bool is_known = which > 0 && which < cudaDevAttrMax;
    return (cudaError_t)call("cudaDeviceGetAttribute", value, is_known, device, attribute(which, device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    if (int error = call("cudaGetDeviceProperties", properties, device)) return (cudaError_t)error;
    const Pose posed = pose();
    *properties = {};
#define X(member, name, value) properties->member = value;
    PROPERTIES(X)
#undef X
    snprintf(properties->name, sizeof properties->name, "Warpbook simulator");
    properties->totalGlobalMem = WARPBOOK_MEMORY;
    properties->pciBusID = properties->uuid.bytes[15] = device;
#if CUDART_VERSION < 13000
    properties->clockRate = properties->memoryClockRate = CLOCK_KHZ;
    properties->deviceOverlap = 1;
#endif
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return (cudaError_t)call("cudaRuntimeGetVersion", version, CUDART_VERSION);
}

cudaError_t cudaDriverGetVersion(int *version) {
    return (cudaError_t)call("cudaDriverGetVersion", version, CUDART_VERSION);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *of, const void *kernel) {
    *of = {};
    of->ptxVersion = of->binaryVersion = pose().capability;
    // The simulator has no registers to run out of. This many never limits the occupancy.
    of->numRegs = 32;
    of->preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return (cudaError_t)call("cudaFuncGetAttributes", kernel, &of->sharedSizeBytes, &of->maxThreadsPerBlock,
                             &of->maxDynamicSharedSizeBytes, &of->requiredClusterWidth, &of->requiredClusterHeight,
                             &of->requiredClusterDepth, &of->clusterDimMustBeSet, &of->nonPortableClusterSizeAllowed);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *of, const void *pointer) {
    *of = {};
    return (cudaError_t)call("cudaPointerGetAttributes", pointer, &of->type, &of->device, &of->devicePointer,
                             &of->hostPointer);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *box, cudaExtent size) {
    box->xsize = size.width, box->ysize = size.height;
    return cudaMallocPitch(&box->ptr, &box->pitch, size.width, size.height * size.depth);
}
}
