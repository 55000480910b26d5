// What every generated `main` begins with. Its arguments are a file for the arrays, a task, each
// array's bytes, and each dimension's value. One of the other headers here follows this one, and
// defines `add` and `run`.
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace warpbook_main {
namespace {

enum Memory { Device, Host, Pinned, Managed };
// An `Update` is an output that starts with values.
enum Use { Input, Output, Update };

struct Array {
    void *pointer;
    size_t bytes;
    Memory memory;
    Use use;
    // Its place in the file.
    char *stored;
};

// The status for trouble that is the machine's, and not the function's.
constexpr int TROUBLE = 75;
// An array starts at a multiple of this in the file.
constexpr size_t ALIGNMENT = 1 << 16;
constexpr int MOST_ARRAYS = 32;

char **arguments;
Array arrays[MOST_ARRAYS];
int array_count;

template <class T> T value(int place) { return (T)strtod(arguments[place], nullptr); }
template <> inline const char *value<const char *>(int place) { return arguments[place]; }

inline bool task_is(const char *name) { return strcmp(arguments[2], name) == 0; }

[[noreturn]] inline void trouble(const char *what) {
    fprintf(stderr, "%s\n", what);
    _exit(TROUBLE);
}

inline Array &next_array(Memory memory, Use use) {
    arrays[array_count] = {nullptr, value<size_t>(3 + array_count), memory, use, nullptr};
    return arrays[array_count++];
}

// An empty array still gets an address of its own.
inline size_t room(const Array &array) { return array.bytes > 0 ? array.bytes : 1; }

inline void allocate(void **pointer, Array &array) {
    cudaError_t error = cudaSuccess;
    switch (array.memory) {
        case Device: error = cudaMalloc(pointer, room(array)); break;
        case Host: *pointer = malloc(room(array)); break;
        case Pinned: error = cudaMallocHost(pointer, room(array)); break;
        case Managed: error = cudaMallocManaged(pointer, room(array), cudaMemAttachGlobal); break;
    }
    if (error != cudaSuccess) trouble(cudaGetErrorString(error));
    if (*pointer == nullptr) trouble("out of memory");
    array.pointer = *pointer;
}

inline void map_from_file(Array &array) {
    size_t offset = 0;
    for (const Array *before = arrays; before != &array; before++)
        offset += (before->bytes / ALIGNMENT + 1) * ALIGNMENT;
    const int file = open(arguments[1], O_RDWR);
    array.stored = (char *)mmap(nullptr, room(array), PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    if (array.stored == MAP_FAILED) trouble("cannot map the file of the arrays");
    close(file);
}

}  // namespace
}  // namespace warpbook_main
