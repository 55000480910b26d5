// expect: unsupported
// Only the call that is reached counts.
#include <cstdio>

int main(int argc, char **) {
    cudaIpcMemHandle_t handle;
    void *memory;
    cudaMalloc(&memory, 64);
    if (argc > 9) cudaIpcCloseMemHandle(memory);
    cudaIpcGetMemHandle(&handle, memory);  // <-
}
