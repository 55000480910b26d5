// expect: bad-copy
// The array on the stack has half the room that the copy needs.
#include <cstdio>

static void fetch(int *to, const int *from) { cudaMemcpy(to, from, 16 * sizeof(int), cudaMemcpyDeviceToHost); }  // <-

int main() {
    int *device, host[8];
    cudaMalloc(&device, 16 * sizeof(int));
    cudaMemset(device, 0, 16 * sizeof(int));
    fetch(host, device);
}
