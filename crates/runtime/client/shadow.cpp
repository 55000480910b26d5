// Watches the host code's loads and stores. The program is compiled with -fsanitize=thread, which
// makes it call a hook before each of them. These hooks take the place of ThreadSanitizer's.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>

#include "client.h"

namespace warpbook {
namespace {

constexpr int CHUNK_BITS = 25;
constexpr Word CHUNK = Word(1) << CHUNK_BITS, PAGE = 4096;

// What is known of CHUNK bytes of the host's memory. The system backs only the parts that are used.
struct Chunk {
    uint8_t flags[CHUNK];
    // What an UNSET byte held when it was marked. Libraries store without calling a hook, so a
    // byte that has changed counts as set.
    uint8_t unset_value[CHUNK];
    bool page_has_flags[CHUNK / PAGE];
};

Chunk *chunks[Word(1) << (HOST_ADDRESS_BITS - CHUNK_BITS)];

// The chunk of an address, if any byte of its page has had a flag.
inline Chunk *flagged_chunk(Word address) {
    Chunk *chunk = address >> HOST_ADDRESS_BITS ? nullptr : chunks[address / CHUNK];
    return chunk && chunk->page_has_flags[address % CHUNK / PAGE] ? chunk : nullptr;
}

Chunk *make_chunk(Word address) {
    Chunk **slot = &chunks[address / CHUNK], *none = nullptr;
    if (*slot) return *slot;
    void *made = mmap(nullptr, sizeof(Chunk), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made == MAP_FAILED) return nullptr;
    if (!__atomic_compare_exchange_n(slot, &none, (Chunk *)made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        munmap(made, sizeof(Chunk));
    return *slot;
}

// Calls `visit(start, end)` on the part of a range in each page, for as long as it says to go on.
template <class Visit> void each_page(Word address, Word bytes, Visit visit) {
    if (address >> HOST_ADDRESS_BITS) return;
    const Word end = address + std::min(bytes, (Word(1) << HOST_ADDRESS_BITS) - address);
    for (Word next; address < end; address = next) {
        next = std::min(end, (address | (PAGE - 1)) + 1);
        if (!visit(address, next)) return;
    }
}

// The offset of the first byte with one of these flags, or `bytes` if there is none.
Word first_flagged(Word address, Word bytes, uint8_t wanted) {
    Word found = bytes;
    each_page(address, bytes, [&](Word start, Word end) {
        const Chunk *chunk = flagged_chunk(start);
        for (Word at = start; chunk && at < end; at++)
            if (chunk->flags[at % CHUNK] & wanted) return found = at - address, false;
        return true;
    });
    return found;
}

bool is_unset(Word address) {
    return flags_at(address) & UNSET && chunks[address / CHUNK]->unset_value[address % CHUNK] == *(uint8_t *)address;
}

// Whether the first word of a value, or all of a shorter one, is unset.
bool is_unset(Word address, Word bytes) {
    for (Word at = address; at < address + std::min<Word>(bytes, 4); at++)
        if (!is_unset(at)) return false;
    return true;
}

enum Use { COPIES, READS, WRITES };

void report(Word address, Use use, uint8_t flags) { call("hostAccess", address, use == WRITES, flags); }

__attribute__((noinline)) void check_range(const void *pointer, Word bytes, Use use) {
    const Word address = (Word)pointer;
    if (bytes == 0) return;
    if (is_device_address(address)) return report(address, use, 0);
    const uint8_t wanted = BEYOND | (use == WRITES ? WRITE_RACES : READ_RACES);
    if (const Word offset = first_flagged(address, bytes, wanted); offset < bytes)
        return report(address + offset, use, flags_at(address + offset) & wanted);
    if (use == WRITES) mark(address, bytes, 0, UNSET);
    if (use == READS && is_unset(address, bytes)) report(address, use, UNSET);
}

inline void check(const void *pointer, Word bytes, Use use) {
    const Word address = (Word)pointer;
    const Chunk *chunk = flagged_chunk(address);
    if (chunk ? chunk->flags[address % CHUNK] : is_device_address(address)) check_range(pointer, bytes, use);
}

// For the library's functions that look at every byte of an array.
void check_elements(const void *pointer, Word bytes) {
    check_range(pointer, bytes, COPIES);
    const Word offset = first_flagged((Word)pointer, bytes, UNSET);
    if (offset < bytes) check_range((const char *)pointer + offset, std::min<Word>(bytes - offset, 4), READS);
}

}  // namespace

uint8_t flags_at(Word address) {
    const Chunk *chunk = flagged_chunk(address);
    return chunk ? chunk->flags[address % CHUNK] : 0;
}

void mark(Word address, Word bytes, uint8_t set, uint8_t clear) {
    each_page(address, bytes, [&](Word start, Word end) {
        Chunk *chunk = set ? make_chunk(start) : flagged_chunk(start);
        if (!chunk) return true;
        chunk->page_has_flags[start % CHUNK / PAGE] = true;
        uint8_t *flags = chunk->flags + start % CHUNK, *values = chunk->unset_value + start % CHUNK;
        for (Word i = 0; i < end - start; i++) flags[i] = (flags[i] & ~clear) | set;
        for (Word i = 0; set & UNSET && i < end - start; i++) values[i] = ((uint8_t *)start)[i];
        return true;
    });
}

Word room(Word address, Word bytes) {
    // No block is larger, and a search through a size such as -1 would not end.
    const Word searched = std::min(bytes, Word(1) << 36);
    const Word found = first_flagged(address, searched, BEYOND);
    return found < searched ? found : bytes;
}

}  // namespace warpbook

using namespace warpbook;

extern "C" {

void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_read_range(void *at, size_t bytes) { check_range(at, bytes, COPIES); }
void __tsan_write_range(void *at, size_t bytes) { check_range(at, bytes, WRITES); }

// A load of 16 bytes is the copy of a struct, which may well have members that are unset.
#define HOOKS(bytes)                                                                   \
    void __tsan_read##bytes(void *at) { check(at, bytes, bytes < 16 ? READS : COPIES); } \
    void __tsan_write##bytes(void *at) { check(at, bytes, WRITES); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)

// The linker's --wrap sends the program's calls of these functions here.
void *__real_memmove(void *, const void *, size_t);
void *__real_memset(void *, int, size_t);
int __real_memcmp(const void *, const void *, size_t);
size_t __real_fread(void *, size_t, size_t, FILE *);
size_t __real_fwrite(const void *, size_t, size_t, FILE *);

void *__wrap_memmove(void *to, const void *from, size_t bytes) {
    check_range(from, bytes, COPIES);
    check_range(to, bytes, WRITES);
    return __real_memmove(to, from, bytes);
}

void *__wrap_memcpy(void *to, const void *from, size_t bytes) { return __wrap_memmove(to, from, bytes); }

void *__wrap_memset(void *to, int value, size_t bytes) {
    check_range(to, bytes, WRITES);
    return __real_memset(to, value, bytes);
}

int __wrap_memcmp(const void *left, const void *right, size_t bytes) {
    check_elements(left, bytes);
    check_elements(right, bytes);
    return __real_memcmp(left, right, bytes);
}

size_t __wrap_fread(void *to, size_t size, size_t count, FILE *file) {
    check_range(to, std::min<size_t>(size * count, 1), WRITES);
    const size_t got = __real_fread(to, size, count, file);
    check_range(to, size * got, WRITES);
    return got;
}

size_t __wrap_fwrite(const void *from, size_t size, size_t count, FILE *file) {
    check_elements(from, size * count);
    return __real_fwrite(from, size, count, file);
}
}
