// The vector types, from `char1` to `double4`, and the shape of a launch.
#pragma once
// IWYU pragma: private, include <cuda_runtime.h>

#define VECTORS(name, T)                                  \
    struct name##1 { T x; };                              \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };    \
    struct name##3 { T x, y, z; };                        \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    __host__ __device__ name##1 make_##name##1(T x);      \
    __host__ __device__ name##2 make_##name##2(T x, T y); \
    __host__ __device__ name##3 make_##name##3(T x, T y, T z); \
    __host__ __device__ name##4 make_##name##4(T x, T y, T z, T w);
VECTORS(char, signed char)
VECTORS(uchar, unsigned char)
VECTORS(short, short)
VECTORS(ushort, unsigned short)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(long, long)
VECTORS(ulong, unsigned long)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
VECTORS(float, float)
VECTORS(double, double)
#undef VECTORS

typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;

// The size of a grid or of a block. What is left out is 1.
struct dim3 {
    unsigned x, y, z;
    __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __host__ __device__ constexpr operator uint3() const { return {x, y, z}; }
};
