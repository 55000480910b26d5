// Replay many small launches with one call.
//
// `d_states` is on the card already. Here each step is a launch of its own, as it must be
// wherever a step needs all the results of the step before.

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

// Queues `steps` launches of one step each.
void queue_steps(unsigned* d_states, int n, int steps, cudaStream_t stream)
{
    for (int step = 0; step < steps; step++) {
        advance<<<(n + 255) / 256, 256, 0, stream>>>(d_states, n, 1);
        CHECK(cudaGetLastError());
    }
}

constexpr int BATCH = 20;

void process(unsigned* d_states, int n, int steps)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));

    // TODO: capture BATCH steps in a graph, and launch that graph steps / BATCH times.
    // BEGIN SOLUTION
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue_steps(d_states, n, BATCH, stream);  // These are noted down, and do not run.
    CHECK(cudaStreamEndCapture(stream, &graph));

    cudaGraphExec_t ready;
    CHECK(cudaGraphInstantiate(&ready, graph));
    for (int batch = 0; batch < steps / BATCH; batch++) CHECK(cudaGraphLaunch(ready, stream));

    // What has been launched still runs to its end.
    CHECK(cudaGraphExecDestroy(ready));
    CHECK(cudaGraphDestroy(graph));
    // END SOLUTION

    queue_steps(d_states, n, steps % BATCH, stream);
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaStreamDestroy(stream));
}
