// Each of n players rolls a die `rolls` times. The program's two arguments are n and rolls.
//
// The host seeds the players' generators in order, with the numbers of one std::mt19937 that has
// its default seed. For each roll, the card takes one step of the player's generator:
//
//     state = 1664525 * state + 1013904223;
//
// The die then shows 1 + (state >> 16) % 6. A player's score is the sum of the rolls. The program
// prints one line, with the lowest score, the highest, and the sum of all. For 1000 and 20:
//
//     lowest 48 highest 96 total 70149

// TODO: write the program.
// BEGIN SOLUTION
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

// Replaces each player's seed with the player's score.
__global__ void play(unsigned* players, int n, int rolls)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = players[i], score = 0;
    for (int roll = 0; roll < rolls; roll++) {
        state = 1664525 * state + 1013904223;
        score += 1 + (state >> 16) % 6;
    }
    players[i] = score;
}

constexpr int CHUNKS = 16;
constexpr int STREAMS = 4;

// `players` is in pinned memory.
void play_on_card(unsigned* players, int n, int rolls)
{
    unsigned* d_players;
    CHECK(cudaMalloc(&d_players, n * sizeof(unsigned)));
    cudaStream_t streams[STREAMS];
    for (int s = 0; s < STREAMS; s++) CHECK(cudaStreamCreate(&streams[s]));

    int chunk_length = (n + CHUNKS - 1) / CHUNKS;
    for (int chunk = 0; chunk * chunk_length < n; chunk++) {
        int first = chunk * chunk_length;
        int count = std::min(chunk_length, n - first);
        size_t bytes = count * sizeof(unsigned);
        unsigned* here = players + first;
        unsigned* there = d_players + first;
        cudaStream_t stream = streams[chunk % STREAMS];

        CHECK(cudaMemcpyAsync(there, here, bytes, cudaMemcpyHostToDevice, stream));
        play<<<(count + 255) / 256, 256, 0, stream>>>(there, count, rolls);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpyAsync(here, there, bytes, cudaMemcpyDeviceToHost, stream));
    }

    CHECK(cudaDeviceSynchronize());
    for (int s = 0; s < STREAMS; s++) CHECK(cudaStreamDestroy(streams[s]));
    CHECK(cudaFree(d_players));
}

int main(int argc, char** argv)
{
    if (argc != 3 || atoi(argv[1]) < 1) {
        fprintf(stderr, "give the number of players, and the number of rolls\n");
        return 2;
    }
    int n = atoi(argv[1]), rolls = atoi(argv[2]);

    unsigned* players;
    CHECK(cudaMallocHost(&players, n * sizeof(unsigned)));
    std::mt19937 seeds;
    for (int i = 0; i < n; i++) players[i] = seeds();

    play_on_card(players, n, rolls);

    unsigned lowest = players[0], highest = players[0];
    size_t total = 0;
    for (int i = 0; i < n; i++) {
        lowest = std::min(lowest, players[i]);
        highest = std::max(highest, players[i]);
        total += players[i];
    }
    printf("lowest %u highest %u total %zu\n", lowest, highest, total);

    CHECK(cudaFreeHost(players));
    return 0;
}
// END SOLUTION
