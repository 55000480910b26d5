// expect: crash
// The host's stack fills up.
#include <cstdio>

static int depth(int n) { return n < 0 ? 0 : 1 + depth(n + 1); }  // <-

int main() { printf("%d\n", depth(0)); }
