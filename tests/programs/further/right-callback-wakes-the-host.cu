// expect: pass
// The host waits for a callback, and not for the stream, before it reads the result.
#include <semaphore.h>

#include <cstdio>

__global__ void answer(int *result) { *result = 42; }

int main() {
    int *result;
    sem_t done;
    sem_init(&done, 0, 0);
    cudaMallocHost(&result, sizeof(int));
    answer<<<1, 1>>>(result);
    cudaLaunchHostFunc(0, [](void *done) { sem_post((sem_t *)done); }, &done);
    sem_wait(&done);
    puts(*result == 42 ? "ok" : "wrong");
}
