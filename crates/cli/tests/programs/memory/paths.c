// Allocates 200 times on each of 8,192 call paths in turn.
#include "../common.h"

#include <stdlib.h>

static void branch(int depth);

NOINLINE static void left(int depth) {
    branch(depth);
    keep();
}

NOINLINE static void right(int depth) {
    branch(depth);
    __asm__ volatile("nop");
}

NOINLINE static void branch(int depth) {
    if (depth == 0) {
        void *volatile block = malloc(10);
        free(block);
    } else {
        left(depth - 1);
        right(depth - 1);
    }
    keep();
}

int main(void) {
    for (int round = 0; round < 200; round++) {
        branch(13);
    }
    return 0;
}
