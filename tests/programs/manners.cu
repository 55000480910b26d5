// Its argument chooses how it reads, writes and ends.
#include <unistd.h>
#include <cstdio>
#include <string>

__global__ void greet(int n) { printf("device %d\n", n); }
__global__ void toil() {
    for (volatile int i = 0; i < 100; i = i + 1) {}
}

int main(int, char **arguments) {
    const std::string mode = arguments[1];
    if (mode == "echo") {
        puts("a number?");
        int n;
        scanf("%d", &n);
        greet<<<1, 1>>>(n);
        cudaDeviceSynchronize();
    }
    if (mode == "forget") greet<<<dim3(2, 3), 1>>>(0);
    if (mode == "fail") return fputs("no\n", stderr), 7;
    if (mode == "toil") {
        // The child ends by itself in the end, should the test fail.
        if (const int child = fork()) printf("%d %d\n", getpid(), child);
        else return sleep(300);
        toil<<<1 << 30, 256>>>();
    }
}
