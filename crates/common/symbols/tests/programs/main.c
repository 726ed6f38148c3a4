#include <stdlib.h>
#include "shared.h"

volatile int sink;
void (*other(void))(int);

static inline __attribute__((always_inline)) void middle(int n) {
    leaf(n);
    sink *= 3;
}

__attribute__((noinline)) void outer(int n) {
    middle(n);
    sink -= 7;
}

__attribute__((noinline)) static void hidden(int n) {
    for (int i = 0; i < n; i++) sink ^= i;
}

__attribute__((noinline)) void ends_in_(int n) {
    if (n == 42) abort();
    hidden(n);
    hidden(sink);
}

int main(int argc, char **argv) {
    outer(argc);
    ends_in_(argc);
    other()(atoi(argv[0]));
    return 0;
}
