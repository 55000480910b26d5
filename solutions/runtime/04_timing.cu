// Time a kernel with events.
//
// This is a whole program. Its arguments are the number of generators and the number of steps.

#include <cstdio>
#include <cstdlib>
#include <vector>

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

// Advances the states by `steps` steps in all, and returns the milliseconds that this took.
float timed_advance(unsigned* d_states, int n, int steps)
{
    int blocks = (n + 255) / 256;
    float milliseconds = 0;

    // TODO: warm up with a launch of 0 steps. Then launch advance between two events, and set
    // `milliseconds` to the time between them.
    // BEGIN SOLUTION
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));

    advance<<<blocks, 256>>>(d_states, n, 0);  // The first launch also loads the kernel's code.
    CHECK(cudaGetLastError());

    CHECK(cudaEventRecord(start));
    advance<<<blocks, 256>>>(d_states, n, steps);
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(stop));

    CHECK(cudaEventSynchronize(stop));  // `stop` has no time until the card has reached it.
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    // END SOLUTION
    return milliseconds;
}

int main(int argc, char** argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1000;
    int steps = argc > 2 ? atoi(argv[2]) : 20;
    size_t bytes = n * sizeof(unsigned);

    std::vector<unsigned> states(n);
    for (int i = 0; i < n; i++) states[i] = i;

    unsigned* d_states;
    CHECK(cudaMalloc(&d_states, bytes));
    CHECK(cudaMemcpy(d_states, states.data(), bytes, cudaMemcpyHostToDevice));
    float milliseconds = timed_advance(d_states, n, steps);
    CHECK(cudaMemcpy(states.data(), d_states, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_states));

    size_t sum = 0;
    for (int i = 0; i < n; i++) sum += states[i];
    printf("sum of the states: %zu\n", sum);
    fprintf(stderr, "the kernel took %.3f ms\n", milliseconds);
    return 0;
}
