// The runtime's calls for devices, memory, streams, events and graphs.
#pragma once
// IWYU pragma: private, include <cuda_runtime.h>

enum cudaError {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorNoDevice = 100,
    cudaErrorInvalidDevice,
    cudaErrorNotReady = 600,
    cudaErrorIllegalAddress = 700,
    cudaErrorLaunchOutOfResources,
    cudaErrorPeerAccessAlreadyEnabled = 704,
    cudaErrorLaunchFailure = 719,
};
typedef cudaError cudaError_t;
cudaError_t cudaGetLastError(), cudaPeekAtLastError();
const char* cudaGetErrorName(cudaError_t error);
const char* cudaGetErrorString(cudaError_t error);

// Devices.
struct cudaDeviceProp {
    char name[256];
    int major, minor, multiProcessorCount, warpSize, integrated, pciBusID;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
    int maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, regsPerBlock, regsPerMultiprocessor;
    size_t totalGlobalMem, totalConstMem, memPitch;
    size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, reservedSharedMemPerBlock;
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize;
    int asyncEngineCount, deviceOverlap, concurrentKernels, cooperativeLaunch;
    int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
};
enum cudaDeviceAttr {
    cudaDevAttrAsyncEngineCount, cudaDevAttrClockRate, cudaDevAttrComputeCapabilityMajor,
    cudaDevAttrComputeCapabilityMinor, cudaDevAttrConcurrentManagedAccess, cudaDevAttrCooperativeLaunch,
    cudaDevAttrGlobalMemoryBusWidth, cudaDevAttrL2CacheSize, cudaDevAttrManagedMemory,
    cudaDevAttrMaxBlocksPerMultiprocessor, cudaDevAttrMaxGridDimX, cudaDevAttrMaxSharedMemoryPerBlock,
    cudaDevAttrMaxSharedMemoryPerBlockOptin, cudaDevAttrMaxSharedMemoryPerMultiprocessor,
    cudaDevAttrMaxThreadsPerBlock, cudaDevAttrMaxThreadsPerMultiProcessor, cudaDevAttrMemoryClockRate,
    cudaDevAttrMultiProcessorCount, cudaDevAttrWarpSize,
};
cudaError_t cudaGetDeviceCount(int* count), cudaGetDevice(int* device), cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceSynchronize(), cudaThreadSynchronize(), cudaDeviceReset();
cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer);
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags), cudaDeviceDisablePeerAccess(int peer);
cudaError_t cudaDriverGetVersion(int* version), cudaRuntimeGetVersion(int* version);

// The way to a function of the driver's.
constexpr unsigned long long cudaEnableDefault = 0;
enum cudaDriverEntryPointQueryResult { cudaDriverEntryPointSuccess, cudaDriverEntryPointSymbolNotFound };
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status = nullptr);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status = nullptr);

// Streams and events.
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
#define cudaStreamLegacy cudaStream_t(1)
#define cudaStreamPerThread cudaStream_t(2)
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2;
cudaError_t cudaStreamCreate(cudaStream_t* stream), cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority);
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest);
cudaError_t cudaStreamSynchronize(cudaStream_t stream), cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* argument);
cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags = 0), cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = 0);
cudaError_t cudaEventSynchronize(cudaEvent_t event), cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);

// Allocation.
constexpr unsigned cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2;
constexpr unsigned cudaHostAllocWriteCombined = 4, cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1;
constexpr unsigned cudaMemAttachGlobal = 1, cudaMemAttachHost = 2;
template <class T> cudaError_t cudaMalloc(T** pointer, size_t bytes);
template <class T> cudaError_t cudaMallocAsync(T** pointer, size_t bytes, cudaStream_t stream);
template <class T> cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t row_bytes, size_t rows);
template <class T> cudaError_t cudaMallocManaged(T** pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal);
template <class T> cudaError_t cudaMallocHost(T** pointer, size_t bytes, unsigned flags = 0);
template <class T> cudaError_t cudaHostAlloc(T** pointer, size_t bytes, unsigned flags);
template <class T> cudaError_t cudaHostGetDevicePointer(T** pointer, void* on_host, unsigned flags);
cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags), cudaHostUnregister(void* pointer);
cudaError_t cudaFree(void* pointer), cudaFreeHost(void* pointer), cudaFreeAsync(void* pointer, cudaStream_t stream);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);

// Copies and fills.
enum cudaMemcpyKind {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault,
};
// Each has a form that ends in `Async`, and takes a stream too.
#define AND_ASYNC(head, name, ...)         \
    head cudaError_t name(__VA_ARGS__);    \
    head cudaError_t name##Async(__VA_ARGS__, cudaStream_t stream = 0);
AND_ASYNC(, cudaMemcpy, void* to, const void* from, size_t bytes, cudaMemcpyKind kind)
AND_ASYNC(, cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t row_bytes,
          size_t rows, cudaMemcpyKind kind)
AND_ASYNC(, cudaMemcpyPeer, void* to, int to_device, const void* from, int from_device, size_t bytes)
AND_ASYNC(, cudaMemset, void* to, int value, size_t bytes)
AND_ASYNC(, cudaMemset2D, void* to, size_t pitch, int value, size_t row_bytes, size_t rows)
AND_ASYNC(template <class T>, cudaMemcpyToSymbol, const T& symbol, const void* from, size_t bytes,
          size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice)
AND_ASYNC(template <class T>, cudaMemcpyFromSymbol, void* to, const T& symbol, size_t bytes,
          size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost)
#undef AND_ASYNC
template <class T> cudaError_t cudaGetSymbolAddress(void** address, const T& symbol);

// Managed memory. A place is a device's number in CUDA 12, and a `cudaMemLocation` in CUDA 13.
constexpr int cudaCpuDeviceId = -1;
enum cudaMemLocationType { cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost };
struct cudaMemLocation {
    cudaMemLocationType type;
    int id;
};
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation, cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy,
};
cudaError_t cudaMemPrefetchAsync(const void* memory, size_t bytes, int device, cudaStream_t stream = 0);
cudaError_t cudaMemPrefetchAsync(const void* memory, size_t bytes, cudaMemLocation place, unsigned flags,
                                 cudaStream_t stream = 0);
cudaError_t cudaMemAdvise(const void* memory, size_t bytes, cudaMemoryAdvise advice, int device);
cudaError_t cudaMemAdvise(const void* memory, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation place);

// Kernels. Clang turns `<<<...>>>` into a call of one of the first two, by its release.
extern "C" cudaError_t cudaConfigureCall(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0);
enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout,
    cudaFuncAttributeNonPortableClusterSizeAllowed = 14,
};
struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, maxDynamicSharedSizeBytes;
};
template <class K> cudaError_t cudaFuncSetAttribute(K kernel, cudaFuncAttribute attribute, int value);
template <class K> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, K kernel);
template <class K> cudaError_t cudaLaunchKernel(K kernel, dim3 grid, dim3 block, void** arguments,
                                                size_t shared_bytes = 0, cudaStream_t stream = 0);
template <class K> cudaError_t cudaLaunchCooperativeKernel(K kernel, dim3 grid, dim3 block, void** arguments,
                                                           size_t shared_bytes = 0, cudaStream_t stream = 0);
template <class K> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, K kernel, int threads,
                                                                             size_t shared_bytes);
template <class K> cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, K kernel,
                                                                  size_t shared_bytes = 0, int most_threads = 0);

// Launches with attributes, such as the size of a cluster.
enum cudaLaunchAttributeID { cudaLaunchAttributeCooperative = 2, cudaLaunchAttributeClusterDimension = 4 };
struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    union {
        int cooperative;
        uint3 clusterDim;
    } val;
};
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute* attrs;
    unsigned numAttrs;
};
template <class K, class... A> cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* launch, K kernel, A&&... arguments);
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel, void** arguments);
template <class K> cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, K kernel, const cudaLaunchConfig_t* launch);
template <class K> cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, K kernel, const cudaLaunchConfig_t* launch);

// Graphs.
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
typedef struct CUgraphNode_st* cudaGraphNode_t;
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed };
struct cudaKernelNodeParams {
    void* func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
};
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags), cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t count, const cudaKernelNodeParams* launch);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long flags = 0);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, cudaGraphNode_t* at_fault, char* log,
                                 size_t log_bytes);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long flags = 0);
cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream), cudaGraphExecDestroy(cudaGraphExec_t ready);
