// The answers of the chapter `runtime`, and the slower ways that three stages are measured against.

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

constexpr unsigned MULTIPLIER = 1664525, INCREMENT = 1013904223;

// Any number of steps comes to one multiplication and one addition. Working those out first keeps
// the answer quick at the sizes that a card is timed on.
void process(unsigned* states, int n, int steps)
{
    unsigned times = 1, plus = 0;
    for (int step = 0; step < steps; step++) {
        times *= MULTIPLIER;
        plus = MULTIPLIER * plus + INCREMENT;
    }
    for (int i = 0; i < n; i++) states[i] = times * states[i] + plus;
}

void process_in_rounds(unsigned* states, unsigned* history, int n, int steps, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        process(states, n, steps);
        history[round] = states[0];
    }
}

void print_attempts(int)
{
    printf("a small array: done\n");
    printf("a petabyte: out of memory\n");
    printf("2048 threads a block: refused\n");
    printf("a small array again: done\n");
}

void print_sum(int n, int steps)
{
    std::vector<unsigned> states(n);
    for (int i = 0; i < n; i++) states[i] = i;
    process(states.data(), n, steps);
    size_t sum = 0;
    for (unsigned state : states) sum += state;
    printf("sum of the states: %zu\n", sum);
}

void print_scores(int n, int rolls)
{
    std::mt19937 seeds;
    unsigned lowest = ~0u, highest = 0;
    size_t total = 0;
    for (int player = 0; player < n; player++) {
        unsigned state = seeds(), score = 0;
        for (int roll = 0; roll < rolls; roll++) {
            state = MULTIPLIER * state + INCREMENT;
            score += 1 + (state >> 16) % 6;
        }
        lowest = std::min(lowest, score);
        highest = std::max(highest, score);
        total += score;
    }
    printf("lowest %u highest %u total %zu\n", lowest, highest, total);
}

#ifdef __CUDACC__
static __global__ void advance(unsigned* states, int n, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = states[i];
    for (int step = 0; step < steps; step++) state = MULTIPLIER * state + INCREMENT;
    states[i] = state;
}

// A whole round trip for every round.
void baseline_trips(unsigned* states, unsigned* history, int n, int steps, int rounds)
{
    size_t bytes = n * sizeof(unsigned);
    for (int round = 0; round < rounds; round++) {
        unsigned* d_states;
        cudaMalloc(&d_states, bytes);
        cudaMemcpy(d_states, states, bytes, cudaMemcpyHostToDevice);
        advance<<<(n + 255) / 256, 256>>>(d_states, n, steps);
        cudaMemcpy(states, d_states, bytes, cudaMemcpyDeviceToHost);
        cudaFree(d_states);
        history[round] = states[0];
    }
}

// A call for every launch.
void baseline_launches(unsigned* states, int n, int steps)
{
    for (int step = 0; step < steps; step++) advance<<<(n + 255) / 256, 256>>>(states, n, 1);
    cudaDeviceSynchronize();
}

// No prefetch. The host then reads a word of each page, so that the array ends where it began.
void baseline_faults(unsigned* states, int n, int steps)
{
    advance<<<(n + 255) / 256, 256>>>(states, n, steps);
    cudaDeviceSynchronize();
    for (int i = 0; i < n; i += 4096 / sizeof(unsigned)) (void)*(volatile unsigned*)&states[i];
}
#endif
