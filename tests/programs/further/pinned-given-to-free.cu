// expect: bad-free
// Pinned memory is given back with `free`.
#include <cstdio>
#include <cstdlib>

int main() {
    int *pinned;
    cudaMallocHost(&pinned, 64);
    free(pinned);  // <-
}
