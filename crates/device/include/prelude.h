// The names that nvcc gives every kernel through its own and the C library's headers.
#pragma once

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef int64_t intptr_t;
typedef uint64_t uintptr_t;
typedef unsigned long ulong;
typedef unsigned short ushort;
typedef unsigned uint;

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX long(~0ul >> 1)
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (~0ul)
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ull
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LLONG_MAX
#define INT64_MIN LLONG_MIN
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULLONG_MAX
#define INT32_C(value) value
#define UINT32_C(value) value##u
#define INT64_C(value) value##ll
#define UINT64_C(value) value##ull

#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define INFINITY (1.0f / 0.0f)
#define NAN (-(0.0f / 0.0f))
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)
#define M_E 2.71828182845904523536
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.44269504088896340736
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// NVRTC 12.0 and 12.1 declare pow(x, int), and then lack its body.
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 2
template <class X, class Y> __device__ double warpbook_pow(X x, Y y) { return pow(double(x), double(y)); }
__device__ inline float warpbook_pow(float x, float y) { return powf(x, y); }
// By repeated squaring, since the general pow takes hundreds of instructions.
template <class X> __device__ X warpbook_whole_pow(X x, int y)
{
    X power = 1;
    for (unsigned left = y < 0 ? 0u - y : y; left != 0; left /= 2, x *= x)
        if (left % 2) power *= x;
    return y < 0 ? 1 / power : power;
}
__device__ inline float warpbook_pow(float x, int y) { return warpbook_whole_pow(x, y); }
__device__ inline double warpbook_pow(double x, int y) { return warpbook_whole_pow(x, y); }
#define pow warpbook_pow
#endif

#include <warpbook_std.h>
