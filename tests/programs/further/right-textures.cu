// expect: pass
// Each address mode, both filters, unit values, and a surface.
#include <cstdio>

__global__ void paint(cudaSurfaceObject_t image) {
    surf2Dwrite(10.0f * threadIdx.y + threadIdx.x, image, threadIdx.x * sizeof(float), threadIdx.y);
}
__global__ void sample(float *out, cudaTextureObject_t image, float x, float y) { *out = tex2D<float>(image, x, y); }
__global__ void fetch(float *out, cudaTextureObject_t line) { *out = tex1Dfetch<float2>(line, 1).y; }

int main() {
    float *out;
    cudaMallocManaged(&out, sizeof(float));
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &format, 4, 4, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    cudaCreateSurfaceObject(&surface, &resource);
    paint<<<1, dim3(4, 4)>>>(surface);

    const auto at = [&](cudaTextureAddressMode mode, cudaTextureFilterMode filter, float x, float y) {
        cudaTextureDesc how = {{mode, mode, mode}, filter};
        how.normalizedCoords = true;
        cudaTextureObject_t texture;
        cudaCreateTextureObject(&texture, &resource, &how, nullptr);
        sample<<<1, 1>>>(out, texture, x, y);
        cudaDeviceSynchronize();
        cudaDestroyTextureObject(texture);
        return *out;
    };
    bool good = at(cudaAddressModeClamp, cudaFilterModePoint, 1.3f, 0.3f) == 13;
    good &= at(cudaAddressModeWrap, cudaFilterModePoint, 1.3f, -0.1f) == 31;
    good &= at(cudaAddressModeMirror, cudaFilterModePoint, 1.3f, -0.1f) == 2;
    good &= at(cudaAddressModeBorder, cudaFilterModePoint, 1.3f, 0.3f) == 0;
    good &= at(cudaAddressModeClamp, cudaFilterModeLinear, 0.5f, 0.4375f) == 14;

    const unsigned char bytes[] = {0, 0, 0, 255};
    resource = {cudaResourceTypeLinear};
    cudaMalloc(&resource.res.linear.devPtr, sizeof bytes);
    cudaMemcpy(resource.res.linear.devPtr, bytes, sizeof bytes, cudaMemcpyHostToDevice);
    resource.res.linear.desc = cudaCreateChannelDesc<uchar2>();
    resource.res.linear.sizeInBytes = sizeof bytes;
    cudaTextureDesc how = {};
    how.readMode = cudaReadModeNormalizedFloat;
    cudaTextureObject_t line;
    cudaCreateTextureObject(&line, &resource, &how, nullptr);
    fetch<<<1, 1>>>(out, line);
    cudaDeviceSynchronize();
    puts(good && *out == 1 ? "ok" : "wrong");
}
