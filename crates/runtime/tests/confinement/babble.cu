// Speaks on the channel by itself. With `calls SEED NAME...` it makes well-formed calls whose
// numbers are extremes, and handles and addresses that it was given. It prints a dot for each.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned long Word;
const int CHANNEL = 99;
enum Command { RETURN, READ, WRITE, WATCH, MAP, UNMAP, ROOM, INVOKE, PRINT };

__device__ int variable[8];
__global__ void touch(int *data) { data[threadIdx.x] = variable[0]; }

FILE *in;
Word known[4096] = {0, 0, 0, 1, 1, 2, 3, 4, 8, 64, 4096, 1ul << 31, 1ul << 32, 1ul << 47, 1ul << 63, ~0ul, ~0ul - 7};
int known_count = 17;

Word any() {
    if (rand() % 3 == 0) return rand() % 5;
    return known[rand() % known_count] + (rand() % 8 == 0 ? rand() % 8200 - 4100 : 0);
}
void learn(Word value) { known[known_count < 4096 ? known_count++ : rand() % 4096] = value; }
void answer(Word value) { dprintf(CHANNEL, "{\"answer\":%lu}\n", value); }

// Reads the ranges that follow a command, and gives their total size.
Word ranges(Word count) {
    Word total = 0, range[2];
    while (count-- && fread(range, 8, 2, in) == 2) total += range[1];
    return total;
}

void obey() {
    for (char line[4096]; fgets(line, sizeof line, in);) {
        Word n[64] = {}, count = 0, bytes = 0;
        for (char *next = line; count < 64 && *next != ']';) n[count++] = strtoul(next + 1, &next, 10);
        if (n[0] == RETURN) {
            for (Word at = 4; at < count; at += 3) learn(n[at]);
            return;
        }
        if (n[0] == READ || n[0] == WRITE || n[0] == WATCH) bytes = ranges(n[1]);
        // The next call then comes in the place of an answer, as after a crash.
        if (n[0] != WATCH && bytes > 1 << 16) return;
        if (n[0] == PRINT) bytes = n[2];
        if (n[0] == READ || n[0] == WRITE || n[0] == INVOKE) answer(0);
        if (n[0] == ROOM) answer(rand() % 2 ? n[2] : any());
        if (n[0] == MAP) answer(rand() % 16 ? Word(1 + rand() % 64) << 12 : any());
        if (n[0] == WATCH) continue;
        for (Word at = 0, word; n[0] == READ && at < bytes; at += 8)
            word = any(), write(CHANNEL, &word, bytes - at < 8 ? bytes - at : 8);
        while (n[0] != READ && bytes--) fgetc(in);
    }
    _exit(0);
}

int main(int count, char **arguments) {
    const auto is = [&](const char *kind) { return strcmp(arguments[1], kind) == 0; };
    if (is("bytes")) dprintf(CHANNEL, "\xff[[[{\n");
    if (is("answer")) answer(7);
    for (int i = 0; is("endless-line") && i < 1000; i++) dprintf(CHANNEL, "%1000s", "[");
    cudaGraph_t graph, outer;
    cudaGraphNode_t node;
    cudaGraphCreate(&graph, 0);
    for (int i = 0; is("nested-graphs") && i < 100; i++, graph = outer) {
        cudaGraphCreate(&outer, 0);
        cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, graph);
    }
    if (!is("calls")) return 0;

    void *device, *managed;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaMalloc(&device, 4096), cudaMallocManaged(&managed, 4096), cudaStreamCreate(&stream), cudaEventCreate(&event);
    void *const real[] = {device, managed, stream, event, graph, (void *)touch, variable, &node};
    for (void *it : real) learn((Word)it), learn((Word)it);
    in = fdopen(CHANNEL, "r");
    srand(atoi(arguments[2]));
    for (int i = 0; i < 500; i++) {
        char line[999];
        int length = sprintf(line, "{\"call\":{\"name\":\"%s\",\"thread\":%lu,\"stack\":[[%lu,%lu,%lu,0]],\"arguments\":[%lu",
                             arguments[3 + rand() % (count - 3)], rand() % 8 ? 1 : any(), any(), any(), any(), any());
        for (int more = rand() % 16; more--;) length += sprintf(line + length, ",%lu", any());
        dprintf(CHANNEL, "%s]}}\n", line);
        obey();
        printf(".");
    }
    _exit(0);
}
