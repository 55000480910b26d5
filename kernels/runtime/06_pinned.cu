// Give the host's array memory that the card can reach by itself.
//
// This is a whole program. Its arguments are the number of generators and the number of steps.

#include <chrono>
#include <cstdio>
#include <cstdlib>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

__global__ void advance(unsigned* states, int n, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = states[i];
    for (int step = 0; step < steps; step++) state = 1664525 * state + 1013904223;
    states[i] = state;
}

// Returns room for `bytes` bytes in the host's memory.
unsigned* allocate_on_host(size_t bytes)
{
    unsigned* room = nullptr;
    // TODO: point `room` at new pinned memory.
    return room;
}

void free_on_host(unsigned* room)
{
    // TODO: give back what allocate_on_host returned.
}

int main(int argc, char** argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1000;
    int steps = argc > 2 ? atoi(argv[2]) : 20;
    size_t bytes = n * sizeof(unsigned);

    unsigned* states = allocate_on_host(bytes);
    if (states == nullptr) {
        fprintf(stderr, "allocate_on_host returned no memory\n");
        return 1;
    }
    for (int i = 0; i < n; i++) states[i] = i;

    unsigned* d_states;
    CHECK(cudaMalloc(&d_states, bytes));
    CHECK(cudaMemcpy(d_states, states, bytes, cudaMemcpyHostToDevice));
    advance<<<(n + 255) / 256, 256>>>(d_states, n, steps);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    // The card is idle, and this copy returns when it is done. So the host's clock can time it.
    auto began = std::chrono::steady_clock::now();
    CHECK(cudaMemcpy(states, d_states, bytes, cudaMemcpyDeviceToHost));
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
    fprintf(stderr, "the copy back ran at %.1f GB/s\n", bytes / seconds.count() / 1e9);

    size_t sum = 0;
    for (int i = 0; i < n; i++) sum += states[i];
    printf("sum of the states: %zu\n", sum);

    CHECK(cudaFree(d_states));
    free_on_host(states);
    return 0;
}
