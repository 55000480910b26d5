// Notice when the runtime says no.
//
// This is a whole program. Its main makes four attempts, and two of them cannot work.

#include <cstdio>
#include <cstdlib>

__global__ void advance(unsigned* states, int n, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = states[i];
    for (int step = 0; step < steps; step++) state = 1664525 * state + 1013904223;
    states[i] = state;
}

// Advances the first n states of a new array of `bytes` zeros, in blocks of `threads` threads.
// Returns the first error, or cudaSuccess. It leaves no memory allocated.
cudaError_t attempt(size_t bytes, int n, int threads)
{
    // An earlier attempt's error stays on record until something asks for it.
    cudaError_t earlier = cudaGetLastError();
    if (earlier != cudaSuccess) fprintf(stderr, "forgetting %s\n", cudaGetErrorName(earlier));

    unsigned* d_states;
    int blocks = (n + threads - 1) / threads;

    // TODO: take these steps, and return the first error. If the allocation worked, free it.
    //     cudaMalloc(&d_states, bytes);
    //     cudaMemset(d_states, 0, bytes);
    //     advance<<<blocks, threads>>>(d_states, n, 1);
    //     cudaDeviceSynchronize();
    //     cudaFree(d_states);
    return cudaSuccess;
}

void tell(const char* what, cudaError_t error)
{
    const char* outcome = "refused";
    if (error == cudaSuccess) outcome = "done";
    if (error == cudaErrorMemoryAllocation) outcome = "out of memory";
    printf("%s: %s\n", what, outcome);
}

int main(int argc, char** argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1000;
    size_t bytes = n * sizeof(unsigned);

    tell("a small array", attempt(bytes, n, 256));
    tell("a petabyte", attempt(1000000000000000, n, 256));
    tell("2048 threads a block", attempt(bytes, n, 2048));
    tell("a small array again", attempt(bytes, n, 256));
    return 0;
}
