// For the functions of problem.cu, which work on the file itself.
namespace warpbook_main {
namespace {

inline void add(void **pointer, Memory memory, Use use) {
    Array &array = next_array(memory, use);
    map_from_file(array);
    *pointer = array.stored;
}

template <class Function> void run(Function function) { function(); }

}  // namespace
}  // namespace warpbook_main
