// Takes somewhat more than it may of what its argument names, and never an unbounded amount.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

__global__ void count(int *total) { atomicAdd(total, 1); }

char mebibyte[1 << 20];

int main(int, char **arguments) {
    const auto is = [&](const char *deed) { return strcmp(arguments[1], deed) == 0; };
    int *total;
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    count<<<is("kernel") ? 1 << 22 : 2, 256>>>(total);
    cudaDeviceSynchronize();
    if (is("modest")) return *total != 512;

    if (is("killed")) raise(SIGKILL);
    while (is("spin") && clock() < 30 * CLOCKS_PER_SEC) {}
    if (is("device-memory")) cudaMalloc(&total, 3ul << 30);
    for (int i = 0; i < 40; i++) {
        pthread_t thread;
        if (is("threads")) pthread_create(&thread, nullptr, [](void *it) { return sleep(30), it; }, nullptr);
        if (is("print")) fwrite(mebibyte, 1, sizeof mebibyte, stdout);
        if (is("file")) fwrite(mebibyte, 1, sizeof mebibyte, fopen("large", "a"));
    }
    for (int i = 0; is("files") && i < 300; i++) {
        sprintf(mebibyte, "%d", i);
        fclose(fopen(mebibyte, "w"));
    }
    sleep(30);
}
