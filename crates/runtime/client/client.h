// The part of the stand-in runtime that is linked into the program. It decides nothing: it passes
// each call to Warpbook's process, and reads, writes and watches memory on that process's behalf.
#pragma once
#include <cstddef>
#include <cstdint>

namespace warpbook {

using Word = uint64_t;

// A call on its way to Warpbook.
struct Request {
    const char *name;
    int count = 0;
    Word words[32];
};

// Sends a request, follows Warpbook's commands, and gives the call's return code.
int send(const Request &request);

template <class... Values> int call(const char *name, Values... values) {
    return send(Request{name, sizeof...(values), {(Word)values...}});
}

// What the simulator poses as. That depends on the architecture, and for an estimate on the card.
struct Pose {
    int capability, multiprocessors, shared_limit;
};

inline Pose pose() {
    Pose it = {};
    call("describeDevice", &it.capability, &it.multiprocessors, &it.shared_limit);
    return it;
}

// The number of the calling thread. The main thread is 1.
Word &thread_number();
Word new_thread_number();

// What Warpbook wants to hear of, for one byte of the host's memory.
enum Flag : uint8_t { UNSET = 1, READ_RACES = 2, WRITE_RACES = 4, BEYOND = 8, RUNTIME_OWNED = 16 };

void mark(Word address, Word bytes, uint8_t set, uint8_t clear);
// How many of these bytes come before the end of the block from `malloc` that they start in.
Word room(Word address, Word bytes);
uint8_t flags_at(Word address);

// The simulator's addresses lie above all of the host's.
constexpr int HOST_ADDRESS_BITS = 48;
inline bool is_device_address(Word address) { return address >> 60 && address >> 63 == 0; }

}  // namespace warpbook
