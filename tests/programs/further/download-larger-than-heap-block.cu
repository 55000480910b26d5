// expect: bad-copy
// The host's array was allocated in elements, and the copy counts bytes.
#include <cstdio>
#include <cstdlib>

int main() {
    float *device, *host = (float *)malloc(100);
    cudaMalloc(&device, 100 * sizeof(float));
    cudaMemset(device, 0, 100 * sizeof(float));
    cudaMemcpy(host, device, 100 * sizeof(float), cudaMemcpyDeviceToHost);  // <-
}
