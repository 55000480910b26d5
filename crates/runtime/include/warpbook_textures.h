// Textures and surfaces for the simulator, as ordinary loads and stores. An object is the address
// of a description in device memory, which the client writes.
#pragma once
#pragma GCC system_header

namespace warpbook {

struct Texture {
    char *data;
    size_t row_pitch, layer_pitch;
    int size[3];
    int channels, channel_bytes;
    cudaChannelFormatKind kind;
    cudaTextureAddressMode address_mode[3];
    float border[4];
    bool is_linear, has_unit_coordinates, gives_unit_values;
};

#ifdef __CUDACC__

template <class T> struct Channel { using Type = decltype(T::x); };
#define WARPBOOK_SCALAR(T) template <> struct Channel<T> { using Type = T; };
WARPBOOK_SCALAR(char) WARPBOOK_SCALAR(signed char) WARPBOOK_SCALAR(unsigned char) WARPBOOK_SCALAR(short)
WARPBOOK_SCALAR(unsigned short) WARPBOOK_SCALAR(int) WARPBOOK_SCALAR(unsigned) WARPBOOK_SCALAR(float)
#undef WARPBOOK_SCALAR

// The index that a texture's address mode makes of `i`, or -1 for the border.
static __device__ inline int inside(const Texture &t, int axis, int i) {
    const int n = t.size[axis];
    switch (t.address_mode[axis]) {
        case cudaAddressModeBorder: return i < 0 || i >= n ? -1 : i;
        case cudaAddressModeWrap:
            if (t.has_unit_coordinates) return (i % n + n) % n;
            break;
        case cudaAddressModeMirror:
            if (!t.has_unit_coordinates) break;
            i = (i % (2 * n) + 2 * n) % (2 * n);
            return i < n ? i : 2 * n - 1 - i;
        default: break;
    }
    return min(max(i, 0), n - 1);
}

// A double holds every value that a channel can have.
static __device__ inline double texel(const Texture &t, const int (&at)[3], int channel) {
    if (at[0] < 0 || at[1] < 0 || at[2] < 0) return t.border[channel];
    if (channel >= t.channels) return channel == 3;
    const char *p = t.data + at[2] * t.layer_pitch + at[1] * t.row_pitch + (size_t(at[0]) * t.channels + channel) * t.channel_bytes;
    if (t.kind == cudaChannelFormatKindFloat) {
        float value;
        if (t.channel_bytes == 4) return *(const float *)p;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*(const unsigned short *)p));
        return value;
    }
    const bool has_sign = t.kind == cudaChannelFormatKindSigned;
    const int spare = 32 - 8 * t.channel_bytes;
    const unsigned bits = spare == 24 ? *(const unsigned char *)p : spare == 16 ? *(const unsigned short *)p : *(const unsigned *)p;
    const double value = has_sign ? double(int(bits << spare) >> spare) : double(bits);
    return t.gives_unit_values ? fmax(value / (~0u >> (spare + has_sign)), -1.0) : value;
}

template <class T, class Value> __device__ T from_channels(Value value) {
    using Part = typename Channel<T>::Type;
    T result;
    for (int channel = 0; channel < int(sizeof(T) / sizeof(Part)); channel++) ((Part *)&result)[channel] = Part(value(channel));
    return result;
}

// Samples along the first `axes` axes. The next axis, if any, chooses the layer.
template <class T, int axes> __device__ T sample(const Texture &t, const float (&position)[axes], int layer = 0) {
    int first[axes];
    float fraction[axes];
    for (int axis = 0; axis < axes; axis++) {
        const float x = position[axis] * (t.has_unit_coordinates ? t.size[axis] : 1) - (t.is_linear ? 0.5f : 0);
        first[axis] = int(fminf(fmaxf(floorf(x), -1e9f), 1e9f));
        // A card keeps eight bits of the fraction.
        fraction[axis] = t.is_linear ? rintf((x - floorf(x)) * 256) / 256 : 0;
    }
    return from_channels<T>([&](int channel) {
        double sum = 0;
        for (int corner = 0; corner < 1 << axes; corner++) {
            int at[3] = {0, 0, min(max(layer, 0), t.size[2] - 1)};
            double weight = 1;
            for (int axis = 0; axis < axes; axis++) {
                const int step = corner >> axis & 1;
                at[axis] = inside(t, axis, first[axis] + step);
                weight *= step ? fraction[axis] : 1 - fraction[axis];
            }
            if (weight != 0) sum += weight * texel(t, at, channel);
        }
        return sum;
    });
}

static __device__ inline const Texture &described(unsigned long long object) { return *(const Texture *)object; }

// A surface's element, or null if the mode says to skip it. `x` counts bytes.
template <class T> __device__ T *element(const Texture &t, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
    const int last[3] = {t.size[0] * t.channels * t.channel_bytes - int(sizeof(T)), t.size[1] - 1, t.size[2] - 1};
    const int at[3] = {min(max(x, 0), last[0]), min(max(y, 0), last[1]), min(max(z, 0), last[2])};
    if (at[0] != x || at[1] != y || at[2] != z) {
        if (mode == cudaBoundaryModeZero) return nullptr;
        if (mode == cudaBoundaryModeTrap) __trap();
    }
    return (T *)(t.data + at[2] * t.layer_pitch + at[1] * t.row_pitch + at[0]);
}

#endif
}  // namespace warpbook

#ifdef __CUDACC__

template <class T> __device__ T warpbook_tex1Dfetch(cudaTextureObject_t t, int x) {
    const warpbook::Texture &it = warpbook::described(t);
    return warpbook::from_channels<T>([&](int channel) { return x < 0 || x >= it.size[0] ? 0 : warpbook::texel(it, {x, 0, 0}, channel); });
}
template <class T> __device__ T warpbook_tex1D(cudaTextureObject_t t, float x) {
    return warpbook::sample<T, 1>(warpbook::described(t), {x});
}
template <class T> __device__ T warpbook_tex2D(cudaTextureObject_t t, float x, float y) {
    return warpbook::sample<T, 2>(warpbook::described(t), {x, y});
}
template <class T> __device__ T warpbook_tex3D(cudaTextureObject_t t, float x, float y, float z) {
    return warpbook::sample<T, 3>(warpbook::described(t), {x, y, z});
}
template <class T> __device__ T warpbook_tex1DLayered(cudaTextureObject_t t, float x, int layer) {
    return warpbook::sample<T, 1>(warpbook::described(t), {x}, layer);
}
template <class T> __device__ T warpbook_tex2DLayered(cudaTextureObject_t t, float x, float y, int layer) {
    return warpbook::sample<T, 2>(warpbook::described(t), {x, y}, layer);
}

// The longest coordinate chooses one of the six faces, and the other two a place on it.
template <class T> __device__ T warpbook_texCubemap(cudaTextureObject_t t, float x, float y, float z) {
    const float longest = fmaxf(fabsf(x), fmaxf(fabsf(y), fabsf(z)));
    const int face = fabsf(z) == longest ? 4 + (z < 0) : fabsf(y) == longest ? 2 + (y < 0) : x < 0;
    const float across[6] = {-z, z, x, x, x, -x}, down[6] = {-y, -y, z, -z, -y, -y};
    warpbook::Texture it = warpbook::described(t);
    it.has_unit_coordinates = true;
    it.address_mode[0] = it.address_mode[1] = cudaAddressModeClamp;
    return warpbook::sample<T, 2>(it, {(across[face] / longest + 1) / 2, (down[face] / longest + 1) / 2}, face);
}

#define WARPBOOK_MODE cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
template <class T> __device__ T warpbook_surf3Dread(cudaSurfaceObject_t s, int x, int y, int z, WARPBOOK_MODE) {
    const T *at = warpbook::element<T>(warpbook::described(s), x, y, z, mode);
    return at ? *at : T();
}
template <class T> __device__ void warpbook_surf3Dwrite(T value, cudaSurfaceObject_t s, int x, int y, int z, WARPBOOK_MODE) {
    if (T *at = warpbook::element<T>(warpbook::described(s), x, y, z, mode)) *at = value;
}
template <class T> __device__ T warpbook_surf2Dread(cudaSurfaceObject_t s, int x, int y, WARPBOOK_MODE) {
    return warpbook_surf3Dread<T>(s, x, y, 0, mode);
}
template <class T> __device__ void warpbook_surf2Dread(T *to, cudaSurfaceObject_t s, int x, int y, WARPBOOK_MODE) {
    *to = warpbook_surf3Dread<T>(s, x, y, 0, mode);
}
template <class T> __device__ void warpbook_surf2Dwrite(T value, cudaSurfaceObject_t s, int x, int y, WARPBOOK_MODE) {
    warpbook_surf3Dwrite(value, s, x, y, 0, mode);
}
#undef WARPBOOK_MODE

// The functions that are not renamed here compile to instructions that the simulator lacks.
#define tex1Dfetch warpbook_tex1Dfetch
#define tex1D warpbook_tex1D
#define tex2D warpbook_tex2D
#define tex3D warpbook_tex3D
#define tex1DLayered warpbook_tex1DLayered
#define tex2DLayered warpbook_tex2DLayered
#define texCubemap warpbook_texCubemap
#define surf2Dread warpbook_surf2Dread
#define surf2Dwrite warpbook_surf2Dwrite
#define surf3Dread warpbook_surf3Dread
#define surf3Dwrite warpbook_surf3Dwrite

#endif
