// Find each vertex's distance from `source`, with a list of the vertices of each level.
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

__global__ void begin(int* distances, int* frontier, int source)
{
    distances[source] = 0;
    frontier[0] = source;
}

// `frontier` lists the `size` vertices that have the distance `level`. *next_size is 0 at first.
__global__ void expand(Graph graph, int* distances, int level, const int* frontier, int size,
                       int* next, int* next_size)
{
    // TODO: take one vertex of the frontier. Give each of its unseen neighbours the distance
    // level + 1, and add it to the list `next`.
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
    int* next_size = (int*)workspace(sizeof(int) + 2 * sizeof(int) * vertices);
    int* frontier = next_size + 1;
    int* next = frontier + vertices;

    CHECK(cudaMemsetAsync(distances, 0xff, vertices * sizeof(int)));  // Four such bytes are -1.
    begin<<<1, 1>>>(distances, frontier, source);
    CHECK(cudaGetLastError());

    int size = 1;
    for (int level = 0; level < vertices && size > 0; level++) {
        CHECK(cudaMemsetAsync(next_size, 0, sizeof(int)));  // Each level starts an empty list.
        // TODO: launch `expand` for this level, and make its new list the frontier.
    }
}
