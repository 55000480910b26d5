// The conversation with Warpbook. A request is a line of JSON. Warpbook then sends commands, each
// a line that lists numbers, and the last command holds the return code.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "client.h"

namespace warpbook {
namespace {

enum Command { RETURN, READ, WRITE, WATCH, MAP, UNMAP, ROOM, INVOKE, PRINT };

constexpr Word PAGE = 4096;
constexpr int MOST_FRAMES = 64;
constexpr int MOST_NUMBERS = 64;

// A callback runs inside a call and may lead to another, so the lock is recursive.
pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

[[noreturn]] void give_up() {
    dprintf(STDERR_FILENO, "This process has no simulator: only the program that `warpbook run` "
                           "started can call CUDA.\n");
    _exit(1);
}

void put(const void *data, Word bytes) {
    for (auto next = (const char *)data; bytes > 0;) {
        const ssize_t sent = ::send(WARPBOOK_CHANNEL, next, bytes, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) give_up();
        if (sent > 0) next += sent, bytes -= sent;
    }
}

char waiting[1 << 16];
Word waiting_start, waiting_end;

Word get_some(void *into, Word most) {
    for (;;) {
        const ssize_t got = recv(WARPBOOK_CHANNEL, into, most, 0);
        if (got > 0) return got;
        if (got == 0 || errno != EINTR) give_up();
    }
}

char get_byte() {
    if (waiting_start == waiting_end) {
        waiting_start = 0;
        waiting_end = get_some(waiting, sizeof waiting);
    }
    return waiting[waiting_start++];
}

void get(void *data, Word bytes) {
    for (char *next = (char *)data, *end = next + bytes; next < end;) {
        if (waiting_start == waiting_end && Word(end - next) >= PAGE) next += get_some(next, end - next);
        else *next++ = get_byte();
    }
}

// Reads a line such as `[1,22,333]`, and gives how many numbers it had.
int get_numbers(Word *numbers) {
    int count = 0;
    Word number = 0;
    for (char c; (c = get_byte()) != '\n';) {
        if (c >= '0' && c <= '9') number = 10 * number + (c - '0');
        else if (c != '[' && count < MOST_NUMBERS) numbers[count++] = number, number = 0;
    }
    return count;
}

// A line of JSON. It needs no heap, since a crash may have ruined that.
struct Line {
    char text[8192];
    int length = 0, frames = 0;

    template <class... Values> void add(const char *format, Values... values) {
        length += snprintf(text + length, sizeof text - length, format, values...);
    }
};

void answer(Word value = 0) {
    Line line;
    line.add("{\"answer\":%lu}\n", value);
    put(line.text, line.length);
}

Word frame_pointer(_Unwind_Context *frame) {
#ifdef __x86_64__
    return _Unwind_GetGR(frame, 6);
#else
    return 0;
#endif
}

_Unwind_Reason_Code add_frame(_Unwind_Context *frame, void *to) {
    Line &line = *(Line *)to;
    int interrupted = 0;
    const Word address = _Unwind_GetIPInfo(frame, &interrupted);
    // A return address points behind its call, perhaps into the next line.
    line.add(",[%lu,%lu,%lu,%lu]" + (line.frames == 0), address - !interrupted,
             (Word)_Unwind_GetRegionStart(frame), (Word)_Unwind_GetCFA(frame), frame_pointer(frame));
    return ++line.frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

struct Range {
    Word address, bytes;
};

// The ranges that follow a command.
struct Ranges {
    Range *first, *last;

    explicit Ranges(Word count) : first((Range *)malloc(count * sizeof(Range))), last(first + count) {
        get(first, count * sizeof(Range));
    }
    ~Ranges() { free(first); }
    Range *begin() const { return first; }
    Range *end() const { return last; }
};

// Touches every page. A bad pointer then crashes here, as it would in NVIDIA's runtime, and not in
// the middle of a transfer.
void probe(Range range, bool writes) {
    for (Word at = range.address; at - range.address < range.bytes; at = (at | (PAGE - 1)) + 1) {
        if (writes) __atomic_fetch_or((char *)at, 0, __ATOMIC_RELAXED);
        else (void)*(volatile char *)at;
    }
}

void transfer(Word count, bool writes) {
    const Ranges ranges(count);
    for (Range range : ranges) probe(range, writes);
    answer();
    for (Range range : ranges) {
        if (!writes) put((void *)range.address, range.bytes);
        else get((void *)range.address, range.bytes), mark(range.address, range.bytes, 0, UNSET);
    }
}

// The system's pages may be larger than PAGE: many aarch64 machines have 64 KiB.
Word in_whole_pages(Word bytes) {
    const Word page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

// Memory that starts as repeats of `filler`, with a page after it that cannot be touched.
Word map(Word bytes, uint32_t filler) {
    const Word pages = in_whole_pages(bytes);
    void *start = mmap(nullptr, pages + sysconf(_SC_PAGESIZE), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, pages, PROT_READ | PROT_WRITE) != 0) return 0;
    std::fill_n((uint32_t *)start, (bytes + 3) / 4, filler);
    mark((Word)start, bytes, UNSET, 0);
    mark((Word)start, 1, RUNTIME_OWNED, 0);
    mark((Word)start + bytes, pages - bytes, BEYOND, 0);
    return (Word)start;
}

// The addresses stay reserved, so that a later use of them crashes.
void unmap(Word address, Word bytes) {
    const Word pages = in_whole_pages(bytes);
    mark(address, pages, 0, 0xff & ~RUNTIME_OWNED);
    mmap((void *)address, pages, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void print(int file, Word bytes) {
    char piece[PAGE];
    for (Word size; bytes > 0; bytes -= size) {
        size = std::min(bytes, PAGE);
        get(piece, size);
        dprintf(file, "%.*s", (int)size, piece);
    }
}

// Follows commands up to RETURN, whose numbers it leaves in `n`. It gives their count.
int obey(Word *n) {
    for (;;) {
        const int count = get_numbers(n);
        switch (n[0]) {
            case RETURN: return count;
            case READ: transfer(n[1], false); break;
            case WRITE: transfer(n[1], true); break;
            case WATCH:
                for (Range range : Ranges(n[1])) mark(range.address, range.bytes, n[2], n[3]);
                break;
            case MAP: answer(map(n[1], n[2])); break;
            case UNMAP: unmap(n[1], n[2]); break;
            case ROOM: answer(room(n[1], n[2])); break;
            case INVOKE: ((void (*)(Word, Word, Word))n[1])(n[2], n[3], n[4]), answer(); break;
            case PRINT: print(n[1], n[2]); break;
        }
    }
}

}  // namespace

int send(const Request &request) {
    const int error_before = errno;
    Line line;
    line.add("{\"call\":{\"name\":\"%.200s\",\"thread\":%lu,\"arguments\":[", request.name, thread_number());
    for (int i = 0; i < request.count; i++) line.add(",%lu" + (i == 0), request.words[i]);
    line.add("%s", "],\"stack\":[");
    _Unwind_Backtrace(add_frame, &line);
    line.add("%s", "]}}\n");

    Word numbers[MOST_NUMBERS];
    pthread_mutex_lock(&turn);
    put(line.text, line.length);
    const int count = obey(numbers);
    pthread_mutex_unlock(&turn);

    // After the code come the values for the call's result pointers: address, size and value.
    for (Word *store = numbers + 2; store + 3 <= numbers + count; store += 3) {
        if (store[1] == 4) *(uint32_t *)store[0] = store[2];
        else *(uint64_t *)store[0] = store[2];
    }
    errno = error_before;
    return numbers[1];
}

}  // namespace warpbook
