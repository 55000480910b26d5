// Marks the end of each block from `malloc`, so that a copy that runs past it can be named. The
// functions are weak, and give way to a program's own.
#include <malloc.h>

#include "client.h"

using namespace warpbook;

extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void __libc_free(void *);
}

namespace {

constexpr size_t FENCE = 16;

size_t with_fence(size_t bytes) { return bytes > SIZE_MAX - FENCE ? SIZE_MAX : bytes + FENCE; }

void *fenced(void *block, size_t bytes) {
    if (block) mark((Word)block + bytes, FENCE, BEYOND, 0);
    return block;
}

// Forgets a block's flags, and tells Warpbook if the block is CUDA's and not the heap's.
void release(void *block) {
    if (is_device_address((Word)block) || flags_at((Word)block) & RUNTIME_OWNED) call("hostFree", block);
    mark((Word)block, malloc_usable_size(block), 0, 0xff);
}

}  // namespace

extern "C" {

__attribute__((weak)) void *malloc(size_t bytes) noexcept { return fenced(__libc_malloc(with_fence(bytes)), bytes); }

__attribute__((weak)) void *calloc(size_t count, size_t size) noexcept {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
    return fenced(__libc_calloc(with_fence(bytes), 1), bytes);
}

__attribute__((weak)) void *realloc(void *block, size_t bytes) noexcept {
    release(block);
    return fenced(__libc_realloc(block, with_fence(bytes)), bytes);
}

__attribute__((weak)) void free(void *block) noexcept {
    release(block);
    __libc_free(block);
}
}
