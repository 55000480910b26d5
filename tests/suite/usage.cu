// Uses the runtime in the way that its argument names. usage.rs knows the counts.
#include <cstring>
#include <thread>
#include <vector>

constexpr int N = 1024, BYTES = N * sizeof(int);

__global__ void add_one(int* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

void plain()
{
    int pageable[N] = {}, *pinned, *first, *second;
    cudaMallocHost((void**)&pinned, BYTES);
    if (cudaMalloc(&first, BYTES) || cudaMalloc(&second, 2 * BYTES)) return;
    cudaEvent_t start, stop;
    if (cudaEventCreate(&start) || cudaEventCreate(&stop)) return;
    if (cudaMemcpy(first, pageable, BYTES, cudaMemcpyDefault)) return;
    add_one<<<16, 64>>>(first);
    if (cudaEventRecord(start)) return;
    add_one<<<2, 512>>>(first);
    if (cudaGetLastError() || cudaMemcpy(second, first, BYTES, cudaMemcpyDefault)) return;
    if (cudaEventRecord(stop) || cudaMemcpy(pinned, second, BYTES / 2, cudaMemcpyDefault)) return;
    float milliseconds;
    if (cudaEventElapsedTime(&milliseconds, start, stop)) return;
    cudaFree(first);
}

// Four chunks in four streams. With `in_phases`, the host waits after each kind of work.
void chunks(bool in_phases)
{
    int *host, *device;
    cudaMallocHost(&host, 4 * BYTES);
    memset(host, 0, 4 * BYTES);
    cudaMalloc(&device, 4 * BYTES);
    cudaStream_t streams[4];
    for (auto& stream : streams) cudaStreamCreate(&stream);
    for (int phase = 0; phase < 3; phase++) {
        for (int i = 0; i < 4; i++) {
            int *here = host + i * N, *there = device + i * N;
            if (phase == 0) cudaMemcpyAsync(there, here, BYTES, cudaMemcpyDefault, streams[i]);
            if (phase == 1) add_one<<<4, 256, 0, streams[i]>>>(there);
            if (phase == 2) cudaMemcpyAsync(here, there, BYTES, cudaMemcpyDefault, streams[i]);
        }
        if (in_phases || phase == 2) cudaDeviceSynchronize();
    }
}

void managed()
{
    int* values;
    cudaMallocManaged(&values, 3 * BYTES);
    memset(values, 0, 3 * BYTES);
#if CUDART_VERSION >= 13000
    cudaMemPrefetchAsync(values, BYTES, {cudaMemLocationTypeDevice, 0}, 0);
#else
    cudaMemPrefetchAsync(values, BYTES, 0);
#endif
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    add_one<<<3, N, 0, stream>>>(values);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
    for (int i = 0; i < 5; i++) cudaGraphLaunch(ready, stream);
    cudaFree(values);
}

void on_device(int device)
{
    int host[N] = {}, *values;
    cudaSetDevice(device);
    cudaMalloc(&values, BYTES);
    cudaMemcpy(values, host, BYTES, cudaMemcpyDefault);
    add_one<<<4, 256>>>(values);
    cudaFree(values);
}

int main(int, char** argv)
{
    auto is = [&](const char* way) { return strcmp(argv[1], way) == 0; };
    if (is("plain")) plain();
    if (is("pipeline") || is("phases")) chunks(is("phases"));
    if (is("managed")) managed();
    std::vector<std::thread> threads;
    for (int device = 0; device < 4; device++) {
        if (is("threads")) threads.emplace_back(on_device, device);
        if (is("turns")) on_device(device);
    }
    for (auto& thread : threads) thread.join();
}
