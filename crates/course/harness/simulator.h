// For the student's function on the simulator. Warpbook's process fills the arrays and reads them
// itself, so no copy or wait here counts as the student's.
extern "C" void warpbook_receive_arrays(void **pointers);
extern "C" void warpbook_return_arrays();

namespace warpbook_main {
namespace {

inline void add(void **pointer, Memory memory, Use use) { allocate(pointer, next_array(memory, use)); }

template <class Function> void run(Function function) {
    void *pointers[MOST_ARRAYS];
    for (int i = 0; i < array_count; i++) pointers[i] = arrays[i].pointer;
    warpbook_receive_arrays(pointers);
    function();
    // Reading an output as a caller would shows whether the device may still be writing it.
    for (int i = 0; i < array_count; i++) {
        const Array &array = arrays[i];
        if (array.memory == Device || array.use == Input) continue;
        void *copy = malloc(room(array));
        memcpy(copy, array.pointer, array.bytes);
        free(copy);
    }
    warpbook_return_arrays();
}

}  // namespace
}  // namespace warpbook_main
