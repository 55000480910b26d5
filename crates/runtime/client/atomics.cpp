// With -fsanitize=thread, the host code's atomic operations become calls. They race with nothing,
// so these only do the operation, always in the strongest order.
#include <cstdint>

constexpr int ORDER = __ATOMIC_SEQ_CST;

#define UPDATE(bits, name, builtin)                                                     \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value, int) { \
        return builtin(at, value, ORDER);                                               \
    }

#define SWAP(bits, strength)                                                            \
    int __tsan_atomic##bits##_compare_exchange_##strength(                              \
        uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value, int, int) { \
        return __atomic_compare_exchange_n(at, expected, value, false, ORDER, ORDER);   \
    }

#define ATOMICS(bits)                                                                   \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *at, int) {                \
        return __atomic_load_n(at, ORDER);                                              \
    }                                                                                   \
    void __tsan_atomic##bits##_store(uint##bits##_t *at, uint##bits##_t value, int) {   \
        __atomic_store_n(at, value, ORDER);                                             \
    }                                                                                   \
    UPDATE(bits, exchange, __atomic_exchange_n)                                         \
    UPDATE(bits, fetch_add, __atomic_fetch_add)                                         \
    UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                         \
    UPDATE(bits, fetch_and, __atomic_fetch_and)                                         \
    UPDATE(bits, fetch_or, __atomic_fetch_or)                                           \
    UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                         \
    UPDATE(bits, fetch_nand, __atomic_fetch_nand)                                       \
    SWAP(bits, strong)                                                                  \
    SWAP(bits, weak)

extern "C" {
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(ORDER); }
void __tsan_atomic_signal_fence(int) { __atomic_signal_fence(ORDER); }
}
