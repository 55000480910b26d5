// Provokes each error that the stand-in runtime models, and prints what the calls return.
// return-codes.txt is its output on an H100. A kernel's fault ruins the context, so each one
// is tried in a run of its own, named by the argument.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// Prints the call's result, and then the last error, which that clears.
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
static void show(const char *call, cudaError_t returned) {
    printf("%3d %3d %s\n", returned, cudaGetLastError(), call);
}
#define LAUNCH(...) (__VA_ARGS__, show(#__VA_ARGS__, cudaPeekAtLastError()))

__constant__ int weights[4];
__global__ void nothing() {}
__global__ void __launch_bounds__(128) narrow() {}
__global__ void store(int *to) { *to = 1; }
__global__ void insist(int value) { assert(value == 1); }
__global__ void give_up() { __trap(); }
__global__ void dawdle(long long ticks) {
    for (long long start = clock64(); clock64() - start < ticks;) __nanosleep(1000);
}
static void no_kernel() {}

static int host[256], other[256];

static void devices() {
    int value;
    cudaDeviceProp properties;
    SHOW(cudaSetDevice(99));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaGetDeviceCount(nullptr));
    SHOW(cudaGetDevice(nullptr));
    SHOW(cudaGetDeviceProperties(&properties, 99));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
    SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    SHOW(cudaDeviceCanAccessPeer(&value, 0, 99));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceEnablePeerAccess(99, 0));
    SHOW(cudaDeviceDisablePeerAccess(0));
    SHOW(cudaSetDeviceFlags(0xff00));
}

static void allocations() {
    int *device, *pinned, *managed, *result;
    size_t pitch;
    SHOW(cudaMalloc(&result, size_t(1) << 50));
    SHOW(cudaMalloc((void **)nullptr, 16));
    SHOW(cudaMalloc(&result, 0));
    SHOW(cudaMallocManaged(&result, 0));
    SHOW(cudaMallocManaged(&result, 16, 99));
    SHOW(cudaMallocHost(&result, 0));
    SHOW(cudaHostAlloc(&result, 16, 0xff00));
    SHOW(cudaMallocPitch(&result, &pitch, size_t(1) << 20, size_t(1) << 30));
    SHOW(cudaMallocAsync(&result, size_t(1) << 50, 0));
    cudaMalloc(&device, 1024), cudaMallocHost(&pinned, 1024), cudaMallocManaged(&managed, 1024);
    SHOW(cudaFree(nullptr));
    SHOW(cudaFreeHost(nullptr));
    SHOW(cudaFree(host));
    SHOW(cudaFree(device + 1));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(device));
    SHOW(cudaFreeHost(managed));
    SHOW(cudaFreeAsync(host, 0));
    SHOW(cudaHostGetDevicePointer(&result, host, 0));
    SHOW(cudaHostGetDevicePointer(&result, pinned, 0));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostRegister(pinned, 1024, 0));
    cudaMemLocation here = {cudaMemLocationTypeDevice, 0}, nowhere = {cudaMemLocationTypeDevice, 99};
    SHOW(cudaMemPrefetchAsync(managed, 1024, here, 0));
    SHOW(cudaMemPrefetchAsync(device, 1024, here, 0));
    SHOW(cudaMemPrefetchAsync(managed, 1024, nowhere, 0));
    SHOW(cudaMemAdvise(device, 1024, cudaMemAdviseSetReadMostly, here));
    SHOW(cudaStreamAttachMemAsync(0, device, 0, cudaMemAttachGlobal));
    cudaPointerAttributes attributes;
    SHOW(cudaPointerGetAttributes(&attributes, host));
    SHOW(cudaFree(device));
    SHOW(cudaFree(device));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaFree(managed));
    SHOW(cudaFree(managed));
}

static void copies() {
    int *device, *second, *pinned, *freed;
    size_t size;
    cudaMalloc(&device, 512), cudaMalloc(&second, 512), cudaMallocHost(&pinned, 512);
    cudaMemset(device, 0, 512), cudaMemset(second, 0, 512), memset(pinned, 0, 512);
    SHOW(cudaMemcpy(device, host, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, device, 1024, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device + 1, second, 512, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, host, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, host, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, nullptr, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, device, 16, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 16, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy(device, host, 16, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 16, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, host, 16, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(host, device, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, device, 16, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, device, 16, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(second, device, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(second, device, 16, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(second, device, 16, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(other, host, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(other, host, 16, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(other, host, 16, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, pinned, 16, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(pinned, device, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(pinned, host, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(pinned, host, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyAsync(device, host, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(device, 16, host, 32, 32, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(device, 32, host, 32, 32, 32, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyPeer(device, 99, second, 0, 16));
    SHOW(cudaMemset(device, 0, 1024));
    SHOW(cudaMemset(host, 0, 16));
    SHOW(cudaMemset(pinned, 0, 16));
    SHOW(cudaMemset(nullptr, 0, 16));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset2D(device, 16, 0, 32, 2));
    SHOW(cudaMemcpy(weights, host, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyToSymbol(weights, host, 16));
    SHOW(cudaMemcpyToSymbol(weights, host, 32));
    SHOW(cudaMemcpyToSymbol(weights, host, 16, 4));
    SHOW(cudaMemcpyToSymbol(weights, host, 16, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToSymbol(other, host, 16));
    SHOW(cudaMemcpyFromSymbol(host, weights, 32));
    SHOW(cudaMemcpyFromSymbol(host, weights, 16, 0, cudaMemcpyHostToDevice));
    SHOW(cudaGetSymbolSize(&size, other));
    cudaMalloc(&freed, 4 << 20), cudaFree(freed);
    SHOW(cudaMemcpy(freed, host, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(freed, 0, 16));
    cudaFree(device), cudaFree(second), cudaFreeHost(pinned);
}

static void launches() {
    int blocks;
    cudaFuncAttributes attributes;
    LAUNCH(nothing<<<0, 1>>>());
    LAUNCH(nothing<<<1, 0>>>());
    LAUNCH(nothing<<<1, 1025>>>());
    LAUNCH(nothing<<<1, dim3(64, 32)>>>());
    LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
    LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
    LAUNCH(nothing<<<1u << 31, 1>>>());
    LAUNCH(narrow<<<1, 256>>>());
    LAUNCH(nothing<<<1, 1, 48 << 10>>>());
    LAUNCH(nothing<<<1, 1, 64 << 10>>>());
    SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
    LAUNCH(nothing<<<1, 1, 64 << 10>>>());
    SHOW(cudaLaunchKernel((void *)nothing, 1, 2048, nullptr));
    SHOW(cudaLaunchKernel((void *)no_kernel, 1, 1, nullptr));
    SHOW(cudaFuncGetAttributes(&attributes, (void *)no_kernel));
    SHOW(cudaLaunchCooperativeKernel((void *)nothing, 100000, 256, nullptr));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, nothing, 0, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, nothing, 2048, 0));
    SHOW(cudaDeviceSynchronize());
}

static void streams_and_events() {
    cudaStream_t stream;
    cudaEvent_t start, stop, untimed;
    float ms;
    SHOW(cudaStreamCreateWithFlags(&stream, 99));
    SHOW(cudaStreamDestroy(0));
    SHOW(cudaEventCreateWithFlags(&start, 0xff00));
    SHOW(cudaEventRecord(nullptr));
    SHOW(cudaEventDestroy(nullptr));
    SHOW(cudaEventSynchronize(nullptr));
    SHOW(cudaStreamWaitEvent(0, nullptr));
    cudaStreamCreate(&stream), cudaEventCreate(&start), cudaEventCreate(&stop);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    SHOW(cudaEventQuery(start));
    SHOW(cudaEventSynchronize(start));
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    cudaEventRecord(start, stream);
    dawdle<<<1, 1, 0, stream>>>(5000000);
    cudaEventRecord(stop, stream), cudaEventRecord(untimed, stream);
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaEventQuery(stop));
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    SHOW(cudaEventElapsedTime(&ms, start, untimed));
    cudaStreamDestroy(stream);
}

static void graphs() {
    cudaStream_t stream, side;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    int *device, *extra;
    cudaStreamCreate(&stream), cudaStreamCreate(&side), cudaEventCreate(&event);
    cudaMalloc(&device, 16);
    const auto begin = [&] { return cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); };
    const auto end = [&] { return cudaStreamEndCapture(stream, &graph); };
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(end());
    SHOW(begin()), SHOW(begin()), SHOW(end());
    begin(), SHOW(cudaStreamSynchronize(stream)), LAUNCH(nothing<<<1, 1, 0, stream>>>()), SHOW(end());
    begin(), SHOW(cudaStreamQuery(stream)), SHOW(end());
    begin(), SHOW(cudaDeviceSynchronize()), SHOW(end());
    begin(), SHOW(cudaStreamSynchronize(side)), SHOW(end());
    begin(), SHOW(cudaMalloc(&extra, 16)), SHOW(end());
    begin(), SHOW(cudaFree(device)), SHOW(end());
    begin(), SHOW(cudaMemcpy(device, host, 16, cudaMemcpyHostToDevice)), SHOW(end());
    begin(), LAUNCH(nothing<<<1, 1>>>()), SHOW(end());
    begin(), LAUNCH(nothing<<<1, 2048, 0, stream>>>()), SHOW(end());
    begin(), SHOW(cudaMemcpyAsync(device, host, 16, cudaMemcpyHostToDevice, stream)), SHOW(end());
    cudaEventRecord(event, side);
    begin(), SHOW(cudaStreamWaitEvent(stream, event)), SHOW(end());
    begin(), cudaEventRecord(event, stream), SHOW(cudaEventSynchronize(event)), SHOW(end());
    begin(), cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event);
    nothing<<<1, 1, 0, side>>>();
    SHOW(end());
    begin(), cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event);
    SHOW(cudaStreamEndCapture(side, &graph)), SHOW(end());
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    SHOW(cudaMalloc(&extra, 16)), SHOW(end());
    SHOW(cudaGraphInstantiateWithFlags(&ready, nullptr, 0));
    SHOW(cudaGraphLaunch(nullptr, stream));
    SHOW(cudaGraphDestroy(nullptr));
    SHOW(cudaGraphExecDestroy(nullptr));
    SHOW(cudaGraphCreate(&graph, 99));
    cudaGraphNode_t first, second;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddEmptyNode(&first, graph, nullptr, 0), cudaGraphAddEmptyNode(&second, graph, &first, 1);
    SHOW(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
    SHOW(cudaGraphInstantiateWithFlags(&ready, graph, 0));
}

static void fault(const char *which) {
    int *device, count;
    cudaMalloc(&device, 16);
    if (!strcmp(which, "address")) LAUNCH(store<<<1, 1>>>(nullptr));
    if (!strcmp(which, "host")) LAUNCH(store<<<1, 1>>>(host));
    if (!strcmp(which, "misaligned")) LAUNCH(store<<<1, 1>>>((int *)((char *)device + 1)));
    if (!strcmp(which, "assert")) LAUNCH(insist<<<1, 1>>>(0));
    if (!strcmp(which, "trap")) LAUNCH(give_up<<<1, 1>>>());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaMemcpy(host, device, 16, cudaMemcpyDeviceToHost));
    SHOW(cudaFree(device));
    SHOW(cudaMalloc(&device, 16));
    LAUNCH(nothing<<<1, 1>>>());
    SHOW(cudaGetDeviceCount(&count));
    SHOW(cudaSetDevice(0));
    SHOW(cudaDeviceReset());
}

static void names() {
    for (int code : {0, 1, 2, 9, 12, 13, 21, 98, 101, 217, 400, 401, 600, 700, 704, 705, 710, 712, 713,
                     716, 719, 720, 801, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910, 12345}) {
        const cudaError_t error = (cudaError_t)code;
        printf("%d %s: %s\n", code, cudaGetErrorName(error), cudaGetErrorString(error));
    }
}

int main(int argc, char **argv) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc > 1) return fault(argv[1]), 0;
    devices(), allocations(), copies(), launches(), streams_and_events(), graphs(), names();
}
