// The arithmetic that kernels can call. The host's comes from the C library.
#pragma once
// IWYU pragma: private, include <cuda_runtime.h>

// Each has three forms: `sqrt(double)`, `sqrt(float)` and `sqrtf(float)`. Integers become doubles.
#define ONE(name)                    \
    __device__ double name(double x); \
    __device__ float name(float x);   \
    __device__ float name##f(float x); \
    template <class T, class = decltype(T() % 1)> __device__ double name(T x);
#define TWO(name)                               \
    __device__ double name(double x, double y); \
    __device__ float name(float x, float y);    \
    __device__ float name##f(float x, float y); \
    template <class X, class Y, class = decltype(X() * Y())> __device__ decltype(X() * Y() * 1.0f) name(X x, Y y);
ONE(sqrt) ONE(rsqrt) ONE(cbrt) ONE(rcbrt) ONE(fabs)
ONE(exp) ONE(exp2) ONE(exp10) ONE(expm1) ONE(log) ONE(log2) ONE(log10) ONE(log1p)
ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinpi) ONE(cospi)
ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh)
ONE(erf) ONE(erfc) ONE(erfinv) ONE(normcdf) ONE(lgamma) ONE(tgamma)
ONE(floor) ONE(ceil) ONE(round) ONE(trunc) ONE(rint) ONE(nearbyint)
TWO(fmin) TWO(fmax) TWO(fdim) TWO(fmod) TWO(remainder) TWO(copysign) TWO(nextafter)
TWO(pow) TWO(hypot) TWO(rhypot) TWO(atan2)
#undef ONE
#undef TWO

#define OTHERS(T, f)                                   \
    __device__ T fma##f(T x, T y, T z);                \
    __device__ T norm3d##f(T x, T y, T z);             \
    __device__ T rnorm3d##f(T x, T y, T z);            \
    __device__ T ldexp##f(T x, int exponent);          \
    __device__ T frexp##f(T x, int* exponent);         \
    __device__ T modf##f(T x, T* whole);               \
    __device__ long lround##f(T x);                    \
    __device__ long lrint##f(T x);                     \
    __device__ long long llround##f(T x);              \
    __device__ long long llrint##f(T x);               \
    __device__ void sincos##f(T x, T* sine, T* cosine); \
    __device__ void sincospi##f(T x, T* sine, T* cosine); \
    __device__ bool isnan(T x);                        \
    __device__ bool isinf(T x);                        \
    __device__ bool isfinite(T x);                     \
    __device__ bool signbit(T x);                      \
    __device__ T abs(T x);
OTHERS(double, )
OTHERS(float, f)
#undef OTHERS
__device__ float fma(float x, float y, float z);
__device__ int abs(int x);
__device__ long abs(long x), labs(long x);
__device__ long long abs(long long x), llabs(long long x);

// Signed and unsigned numbers of one size may be mixed, and so may float and double.
#define EXTREMES(X, Y)                                 \
    __host__ __device__ decltype(+(X)0 + (Y)0) min(X x, Y y); \
    __host__ __device__ decltype(+(X)0 + (Y)0) max(X x, Y y);
#define MIXED(A, B) EXTREMES(A, A) EXTREMES(A, B) EXTREMES(B, A) EXTREMES(B, B)
MIXED(int, unsigned)
MIXED(long, unsigned long)
MIXED(long long, unsigned long long)
MIXED(float, double)
#undef MIXED
#undef EXTREMES

// Faster, and less exact.
__device__ float __expf(float x), __exp10f(float x), __logf(float x), __log2f(float x), __log10f(float x);
__device__ float __sinf(float x), __cosf(float x), __tanf(float x), __saturatef(float x);
__device__ float __powf(float x, float y), __fdividef(float x, float y), fdividef(float x, float y);
__device__ void __sincosf(float x, float* sine, float* cosine);

// With a chosen rounding: to the nearest, towards zero, up or down.
#define ROUNDED(r)                                                                                  \
    __device__ float __fadd_##r(float, float), __fsub_##r(float, float), __fmul_##r(float, float);  \
    __device__ float __fdiv_##r(float, float), __fmaf_##r(float, float, float);                     \
    __device__ float __frcp_##r(float), __fsqrt_##r(float);                                         \
    __device__ double __dadd_##r(double, double), __dsub_##r(double, double);                       \
    __device__ double __dmul_##r(double, double), __ddiv_##r(double, double);                       \
    __device__ double __fma_##r(double, double, double), __drcp_##r(double), __dsqrt_##r(double);   \
    __device__ int __float2int_##r(float), __double2int_##r(double);                                \
    __device__ unsigned __float2uint_##r(float), __double2uint_##r(double);                         \
    __device__ long long __float2ll_##r(float), __double2ll_##r(double);                            \
    __device__ float __int2float_##r(int), __uint2float_##r(unsigned), __double2float_##r(double);
ROUNDED(rn) ROUNDED(rz) ROUNDED(ru) ROUNDED(rd)
#undef ROUNDED
__device__ float __frsqrt_rn(float x);

// The same bits as another type.
__device__ int __float_as_int(float x), __double2hiint(double x), __double2loint(double x);
__device__ unsigned __float_as_uint(float x);
__device__ float __int_as_float(int x), __uint_as_float(unsigned x);
__device__ long long __double_as_longlong(double x);
__device__ double __longlong_as_double(long long x), __hiloint2double(int high, int low);

// Integers and their bits.
__device__ int __popc(unsigned x), __popcll(unsigned long long x);
__device__ int __clz(int x), __clzll(long long x), __ffs(int x), __ffsll(long long x);
__device__ int __mulhi(int x, int y), __mul24(int x, int y);
__device__ unsigned __umulhi(unsigned x, unsigned y), __umul24(unsigned x, unsigned y), __brev(unsigned x);
__device__ long long __mul64hi(long long x, long long y);
__device__ unsigned long long __umul64hi(unsigned long long x, unsigned long long y), __brevll(unsigned long long x);
__device__ unsigned __byte_perm(unsigned low, unsigned high, unsigned selector);
__device__ unsigned __fns(unsigned mask, unsigned base, int offset);
__device__ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift);
__device__ unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift);
