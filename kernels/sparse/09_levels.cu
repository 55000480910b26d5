// Find each vertex's distance from `source`, with a launch over all vertices for each level.
//
// A vertex that no path reaches has the distance -1.

#include <cstdio>
#include <cstdlib>
#include <utility>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

constexpr int BLOCK = 256, UNSEEN = -1;

// The edges of vertex v lead to neighbours[starts[v]] up to, but not including,
// neighbours[starts[v + 1]].
struct Graph {
    const int* starts;
    const int* neighbours;
    int vertices;
};

__global__ void begin(int* distances, bool* in_frontier, int source)
{
    distances[source] = 0;
    in_frontier[source] = true;
}

// in_frontier[v] is true if vertex v has the distance `level`. All of in_next is false at first,
// and *has_next is 0.
__global__ void expand(Graph graph, int* distances, int level, const bool* in_frontier,
                       bool* in_next, int* has_next)
{
    int vertex = blockIdx.x * BLOCK + threadIdx.x;
    // TODO: if the vertex is in the frontier, give each of its unseen neighbours the distance
    // level + 1, mark it in in_next, and set *has_next to 1.
}

// Room on the card, which is kept for the next call. cudaMalloc can take longer than a kernel.
static void* workspace(size_t bytes)
{
    static void* room = nullptr;
    static size_t size = 0;
    if (bytes > size) {
        CHECK(cudaFree(room));
        CHECK(cudaMalloc(&room, bytes));
        if (size == 0) atexit([] { cudaFree(room); });  // Frees it when the program ends.
        size = bytes;
    }
    return room;
}

void search(const int* starts, const int* neighbours, int* distances, int vertices, int source)
{
    if (vertices == 0) return;
    Graph graph = {starts, neighbours, vertices};
    int* has_next = (int*)workspace(sizeof(int) + 2 * sizeof(bool) * vertices);
    bool* in_frontier = (bool*)(has_next + 1);
    bool* in_next = in_frontier + vertices;

    CHECK(cudaMemsetAsync(distances, 0xff, vertices * sizeof(int)));  // Four such bytes are -1.
    CHECK(cudaMemsetAsync(in_frontier, 0, vertices * sizeof(bool)));
    begin<<<1, 1>>>(distances, in_frontier, source);
    CHECK(cudaGetLastError());

    for (int level = 0, goes_on = 1; goes_on; level++) {
        CHECK(cudaMemsetAsync(in_next, 0, vertices * sizeof(bool)));
        CHECK(cudaMemsetAsync(has_next, 0, sizeof(int)));
        int blocks = vertices / BLOCK + 1;
        expand<<<blocks, BLOCK>>>(graph, distances, level, in_frontier, in_next, has_next);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpy(&goes_on, has_next, sizeof(int), cudaMemcpyDeviceToHost));
        std::swap(in_frontier, in_next);
    }
}
