// What every CUDA file can use, declared for clangd, which cannot read it from a toolkit that is not
// installed. Only editors read these headers: nothing is compiled with them.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...)
#define __maxnreg__(registers)

// These come with clangd.
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

// When clangd completes a name, it may add an #include for it. The pragma in each of these has it
// name this file, which the real compilers have too.
#include "warpbook/vectors.h"
#include "warpbook/math.h"
#include "warpbook/device.h"
#include "warpbook/host.h"

// These come with g++, which kernels can do without.
#if __has_include(<cmath>)
#include <stdlib.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846
#define assert(condition) void(condition)
#endif
