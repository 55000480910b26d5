// wgmma: shapes, types, and how a descriptor finds its matrix. Shared memory is full of small whole
// numbers in no order, so every sum is exact, and a wrong address shows.
#include <cuda_fp16.h>

#include "common.h"

constexpr int WORDS = 11 * 1024, B_START = 10 * 1024;

enum Type { BF16, F16, TF32 };
// What is done besides a plain product of two K-major matrices in shared memory.
enum Form { PLAIN, A_IN_REGISTERS, A_MN_MAJOR, B_MN_MAJOR, BOTH_MN_MAJOR, NEGATED, REGISTERS_BY_MN_MAJOR };

// A descriptor's fields, in bytes, and how far it moves on for each further product.
struct Matrix {
    int swizzle, start, leading, stride, step = 0, base_offset = 0;

    __device__ uint64_t descriptor(const uint32_t *tile, int product) const {
        const uint64_t address = shared_address(tile) + start + product * step;
        const uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
        return (address & 0x3ffff) >> 4 | uint64_t(leading >> 4) << 16 | uint64_t(stride >> 4) << 32 |
               uint64_t(base_offset) << 49 | mode << 62;
    }
};

__device__ uint32_t operand(Type type, uint32_t place) {
    uint32_t hash = (place + 1) * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu;
    const float low = int(hash >> 29) - 4, high = int(hash >> 26 & 7) - 4;
    if (type == TF32) return __float_as_uint(low);
    if (type == BF16) return __float_as_uint(low) >> 16 | __float_as_uint(high);
    return __half_as_ushort(__float2half(low)) | __half_as_ushort(__float2half(high)) << 16;
}

#define LIST_4 "%0, %1, %2, %3"
#define LIST_12 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11"
#define LIST_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define LIST_64 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define LIST_128 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, " \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
    "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
    "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS_12(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8)
#define SUMS_32(i) SUMS_12(i), SUMS_12(i + 12), SUMS_4(i + 24), SUMS_4(i + 28)
#define SUMS_64(i) SUMS_32(i), SUMS_32(i + 32)
#define SUMS_128(i) SUMS_64(i), SUMS_64(i + 64)

// `operands` names the descriptors and the registers of A, whose numbers follow those of the sums.
#define WGMMA(shape, count, adds, operands, flags)                                                      \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " adds ", 0;"                                          \
                 "  wgmma.mma_async.sync.aligned." shape " {" LIST_##count "}, " operands ", p, " flags "; }" \
                 : SUMS_##count(0)                                                                      \
                 : "r"(keeps), "l"(a), "l"(b), "r"(own[0]), "r"(own[1]), "r"(own[2]), "r"(own[3])       \
                 : "memory")
#define N64(types, flags) WGMMA("m64n64" types, 32, "%32", "%33, %34", flags)
#define N64_FROM_REGISTERS(types, flags) WGMMA("m64n64" types, 32, "%32", "{%35, %36, %37, %38}, %34", flags)

template <int N, Type TYPE, Form FORM>
__device__ __forceinline__ void product(float *d, int keeps, uint64_t a, uint64_t b, const uint32_t *own) {
    if constexpr (N == 8) WGMMA("m64n8k16.f32.bf16.bf16", 4, "%4", "%5, %6", "1, 1, 0, 0");
    else if constexpr (N == 24) WGMMA("m64n24k16.f32.bf16.bf16", 12, "%12", "%13, %14", "1, 1, 0, 0");
    else if constexpr (N == 256) WGMMA("m64n256k16.f32.bf16.bf16", 128, "%128", "%129, %130", "1, 1, 0, 0");
    else if constexpr (N == 128 && FORM == PLAIN) WGMMA("m64n128k16.f32.bf16.bf16", 64, "%64", "%65, %66", "1, 1, 0, 0");
    else if constexpr (N == 128) WGMMA("m64n128k16.f32.bf16.bf16", 64, "%64", "{%67, %68, %69, %70}, %66", "1, 1, 1");
    else if constexpr (TYPE == F16) N64("k16.f32.f16.f16", "1, 1, 0, 0");
    else if constexpr (TYPE == TF32 && FORM == PLAIN) N64("k8.f32.tf32.tf32", "1, 1");
    else if constexpr (TYPE == TF32) N64_FROM_REGISTERS("k8.f32.tf32.tf32", "1, 1");
    else if constexpr (FORM == PLAIN) N64("k16.f32.bf16.bf16", "1, 1, 0, 0");
    else if constexpr (FORM == A_IN_REGISTERS) N64_FROM_REGISTERS("k16.f32.bf16.bf16", "1, 1, 0");
    else if constexpr (FORM == A_MN_MAJOR) N64("k16.f32.bf16.bf16", "1, 1, 1, 0");
    else if constexpr (FORM == B_MN_MAJOR) N64("k16.f32.bf16.bf16", "1, 1, 0, 1");
    else if constexpr (FORM == BOTH_MN_MAJOR) N64("k16.f32.bf16.bf16", "1, 1, 1, 1");
    else N64("k16.f32.bf16.bf16", "1, -1, 0, 0");
}

// Two products in a row. The sums start as 1, which the first product keeps or not.
template <int N, Type TYPE, Form FORM> __global__ void multiply(Matrix a, Matrix b, int keeps, uint32_t *result) {
    __shared__ alignas(1024) uint32_t tile[WORDS];
    for (int i = threadIdx.x; i < WORDS; i += 128) tile[i] = operand(TYPE, i);
    proxy_fence();
    __syncthreads();

    float d[N / 2];
    uint32_t own[4];
    for (int i = 0; i < 4; i++) own[i] = operand(TYPE, WORDS + 4 * threadIdx.x + i);
#pragma unroll
    for (float &sum : d) {
        sum = 1;
        asm volatile("" : "+f"(sum)::"memory");
    }
    for (uint32_t &pair : own) asm volatile("" : "+r"(pair)::"memory");
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    product<N, TYPE, FORM>(d, keeps, a.descriptor(tile, 0), b.descriptor(tile + B_START / 4, 0), own);
    product<N, TYPE, FORM>(d, 1, a.descriptor(tile, 1), b.descriptor(tile + B_START / 4, 1), own);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (int i = 0; i < N / 2; i++) {
        asm volatile("" : "+f"(d[i])::"memory");
        result[threadIdx.x * N / 2 + i] = __float_as_uint(d[i]);
    }
}

template <int N, Type TYPE = BF16, Form FORM = PLAIN> void try_out(const char *name, Matrix a, Matrix b, int keeps = 1) {
    if (!is_chosen(name)) return;
    uint32_t *result = blank(256 * N);
    multiply<N, TYPE, FORM><<<1, 128>>>(a, b, keeps, result);
    report(name, result, 256 * N);
}

int main(int, char **arguments) {
    chosen = arguments[1];
    const Matrix plain{0, 0, 128, 512, 256}, by_32{32, 0, 16, 256, 2048}, by_64{64, 0, 16, 512, 32}, by_128{128, 0, 16, 1024, 32};
    try_out<64>("no swizzle", plain, plain);
    try_out<64>("no swizzle, with K outermost", {0, 16, 1024, 128, 2048}, {0, 48, 1040, 128, 2080});
    try_out<64>("swizzle 32", by_32, by_32);
    try_out<64>("swizzle 64", by_64, by_64);
    try_out<64>("swizzle 128", by_128, by_128);
    try_out<64>("swizzle 128, in the second half of a row", {128, 64, 0, 1024, 32}, {128, 1088, 4096, 2048, 32});
    try_out<64>("two swizzles", by_64, by_128);
    try_out<64>("without the earlier sums", by_128, by_128, 0);
    try_out<64, BF16, NEGATED>("negated", by_128, by_128);
    try_out<8>("N of 8", by_128, by_128);
    try_out<24>("N of 24", by_128, by_64);
    try_out<128>("N of 128", by_128, by_128);
    try_out<256>("N of 256", by_128, by_128);
    try_out<64, BF16, A_IN_REGISTERS>("A in registers", {}, by_128);

    const Matrix across{0, 0, 128, 512, 256}, across_32{32, 0, 1024, 256, 512}, across_64{64, 0, 2048, 512, 1024};
    const Matrix across_128{128, 0, 8192, 1024, 2048};
    try_out<64, BF16, B_MN_MAJOR>("B MN-major, no swizzle", by_128, across);
    try_out<64, BF16, B_MN_MAJOR>("B MN-major, swizzle 32", by_128, across_32);
    try_out<64, BF16, B_MN_MAJOR>("B MN-major, swizzle 64", by_128, across_64);
    try_out<64, BF16, B_MN_MAJOR>("B MN-major, swizzle 128", by_128, across_128);
    try_out<64, BF16, A_MN_MAJOR>("A MN-major, no swizzle", across, by_128);
    try_out<64, BF16, A_MN_MAJOR>("A MN-major, swizzle 32", across_32, by_128);
    try_out<64, BF16, A_MN_MAJOR>("A MN-major, swizzle 64", across_64, by_128);
    try_out<64, BF16, BOTH_MN_MAJOR>("both MN-major, swizzle 128", across_128, across_128);
    try_out<128, BF16, REGISTERS_BY_MN_MAJOR>("A in registers, B MN-major, N of 128", {}, across_128);

    try_out<64, F16>("halves", by_128, by_128);
    try_out<64, TF32>("TF32", by_128, by_64);
    try_out<64, TF32, A_IN_REGISTERS>("TF32, A in registers", {}, by_128);
    try_out<64>("a start in the middle of the pattern", by_128, {128, 384, 16, 1024, 32});
    try_out<64>("a base offset", by_128, {128, 384, 16, 1024, 32, 3});
}
