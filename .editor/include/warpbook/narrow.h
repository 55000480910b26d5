// What the two floating-point types of 16 bits have in common. `T` is one value and `T2` a pair.
#pragma once
#include <cuda_runtime.h>

#define NARROW_OPERATOR(T, sign) \
    __host__ __device__ T operator sign(const T& a, const T& b); \
    __host__ __device__ T& operator sign##=(T& a, const T& b);
#define NARROW_ARITHMETIC(T, two)                                                                       \
    NARROW_OPERATOR(T, +) NARROW_OPERATOR(T, -) NARROW_OPERATOR(T, *) NARROW_OPERATOR(T, /)             \
    __device__ T __hadd##two(T a, T b), __hsub##two(T a, T b), __hmul##two(T a, T b), __hneg##two(T a); \
    __device__ T __hmax##two(T a, T b), __hmin##two(T a, T b), __habs##two(T a), __hfma##two(T a, T b, T c);

#define NARROW_TYPES(T, T2, name)                                                        \
    struct alignas(2) T {                                                                \
        T() = default;                                                                   \
        __host__ __device__ T(float value);                                              \
        __host__ __device__ operator float() const;                                      \
                                                                                         \
    private:                                                                             \
        unsigned short bits;                                                             \
    };                                                                                   \
    struct alignas(4) T2 {                                                               \
        T x, y;                                                                          \
        T2() = default;                                                                  \
        __host__ __device__ T2(const T& x, const T& y);                                  \
    };                                                                                   \
    NARROW_ARITHMETIC(T, ) NARROW_ARITHMETIC(T2, 2)                                      \
    __host__ __device__ T __float2##name(float value), __float2##name##_rn(float value); \
    __host__ __device__ T __ushort_as_##name(unsigned short bits), __int2##name##_rn(int value); \
    __host__ __device__ unsigned short __##name##_as_ushort(T value);                    \
    __host__ __device__ float __##name##2float(T value), __low2float(T2 pair), __high2float(T2 pair); \
    __host__ __device__ float2 __##name##22float2(T2 pair);                              \
    __host__ __device__ T2 __floats2##name##2_rn(float x, float y), __float22##name##2_rn(float2 pair); \
    __host__ __device__ T2 __float2##name##2_rn(float both), __halves2##name##2(T x, T y), make_##name##2(T x, T y);
