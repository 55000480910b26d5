// expect: crash
// The host code stores through a null pointer.
#include <cstdio>

int main(int argc, char **) {
    int values[4], *chosen = argc > 9 ? values : nullptr;
    chosen[0] = 1;  // <-
}
