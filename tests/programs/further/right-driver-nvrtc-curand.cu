// expect: pass
// One kernel draws random numbers, and another is compiled at run time and launched by the driver.
#include <cuda.h>
#include <curand_kernel.h>
#include <nvrtc.h>

#include <cstdio>
#include <string>
#include <vector>

__global__ void draw(float *v) {
    curandStatePhilox4_32_10_t state;
    curand_init(7, threadIdx.x, 0, &state);
    v[threadIdx.x] = curand_uniform(&state);
}

int main() {
    CUdevice device;
    CUdeviceptr v;
    int major, minor;
    cuInit(0), cuDeviceGet(&device, 0), cudaSetDevice(0);
    cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);

    nvrtcProgram program;
    const std::string architecture = "-arch=sm_" + std::to_string(10 * major + minor);
    const char *options[] = {architecture.c_str()};
    const char *source = "extern \"C\" __global__ void lift(float *v) { v[threadIdx.x] += 5; }";
    nvrtcCreateProgram(&program, source, "lift.cu", 0, nullptr, nullptr);
    nvrtcCompileProgram(program, 1, options);
    size_t bytes;
    nvrtcGetCUBINSize(program, &bytes);
    std::vector<char> code(bytes);
    nvrtcGetCUBIN(program, code.data());

    CUmodule module;
    CUfunction lift, missing;
    float host[32];
    void *arguments[] = {&v};
    cuModuleLoadData(&module, code.data());
    cuModuleGetFunction(&lift, module, "lift");
    cuMemAlloc(&v, sizeof host);
    draw<<<1, 32>>>((float *)v);
    cuLaunchKernel(lift, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr);
    cuMemcpyDtoH(host, v, sizeof host);
    bool good = host[0] != host[1] && cuModuleGetFunction(&missing, module, "none") == CUDA_ERROR_NOT_FOUND;
    for (float value : host) good &= value > 5 && value <= 6;
    puts(good ? "ok" : "wrong");
}
