// CUDA arrays, and the texture and surface objects that describe them, built on plain device memory.
#include "arrays.h"

#include <algorithm>

#include "client.h"
#include "warpbook_textures.h"

using namespace warpbook;

namespace {

size_t element_bytes(const cudaChannelFormatDesc &format) { return (format.x + format.y + format.z + format.w) / 8; }

char *corner(cudaArray_const_t array, size_t x, size_t y) { return (char *)array->box.ptr + y * array->box.pitch + x; }

Texture describe(void *data, const cudaChannelFormatDesc &format, cudaExtent size, size_t row_pitch) {
    Texture texture = {(char *)data, row_pitch, row_pitch * size.height, {(int)size.width, (int)size.height, (int)size.depth}};
    texture.channels = (format.x > 0) + (format.y > 0) + (format.z > 0) + (format.w > 0);
    texture.channel_bytes = format.x / 8;
    texture.kind = format.f;
    return texture;
}

// Stores the description of a resource on the device. `how` is null for a surface.
cudaError_t create(unsigned long long *object, const cudaResourceDesc &resource, const cudaTextureDesc *how) {
    Texture texture;
    if (resource.resType == cudaResourceTypeArray) {
        const cudaArray &array = *resource.res.array.array;
        texture = describe(array.box.ptr, array.format, array.extent, array.box.pitch);
    } else if (resource.resType == cudaResourceTypeLinear) {
        const auto &line = resource.res.linear;
        texture = describe(line.devPtr, line.desc, {line.sizeInBytes / element_bytes(line.desc), 1, 1}, 0);
    } else if (resource.resType == cudaResourceTypePitch2D) {
        const auto &rows = resource.res.pitch2D;
        texture = describe(rows.devPtr, rows.desc, {rows.width, rows.height, 1}, rows.pitchInBytes);
    } else {
        return (cudaError_t)call("cudaResourceTypeMipmappedArray");
    }
    if (how) {
        std::copy_n(how->addressMode, 3, texture.address_mode);
        std::copy_n(how->borderColor, 4, texture.border);
        texture.is_linear = how->filterMode == cudaFilterModeLinear;
        texture.has_unit_coordinates = how->normalizedCoords;
        texture.gives_unit_values = how->readMode == cudaReadModeNormalizedFloat;
    }
    return (cudaError_t)call("storeDescription", object, &texture, sizeof texture);
}

}  // namespace

extern "C" {

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent size, unsigned) {
    // An array of fewer dimensions has 0 for the others.
    size = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
    const size_t row = size.width * element_bytes(*format);
    *array = new cudaArray{{nullptr, row, row, size.height}, element_bytes(*format), *format, size};
    return cudaMalloc(&(*array)->box.ptr, row * size.height * size.depth);
}

cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width, size_t height, unsigned flags) {
    return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

// The struct stays, so that a second call is reported as the double free that it is.
cudaError_t cudaFreeArray(cudaArray_t array) { return cudaFree(array ? array->box.ptr : nullptr); }

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy(corner(to, x, y), from, bytes, kind);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy(to, corner(from, x, y), bytes, kind);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height, cudaMemcpyKind kind) {
    return cudaMemcpy2D(corner(to, x, y), to->box.pitch, from, pitch, width, height, kind);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, pitch, corner(from, x, y), from->box.pitch, width, height, kind);
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object, const cudaResourceDesc *resource, const cudaTextureDesc *how, const cudaResourceViewDesc *view) {
    return view ? (cudaError_t)call("cudaResourceViewDesc") : create(object, *resource, how);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *object, const cudaResourceDesc *resource) {
    return create(object, *resource, nullptr);
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) { return cudaFree((void *)object); }
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) { return cudaFree((void *)object); }
}
