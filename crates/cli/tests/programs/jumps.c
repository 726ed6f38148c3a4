// Leaves nested calls with longjmp, then makes a call from deeper in the stack than they were.
#include "common.h"
#include <setjmp.h>

static jmp_buf target;

NOINLINE void jumper(void) { longjmp(target, 1); }

static inline __attribute__((always_inline)) void inlined(void) { jumper(); }

NOINLINE void large_frame(void) {
    volatile char room[4096];
    room[0] = 0;
    (void)room[0];
}

NOINLINE void lands(void) {
    if (setjmp(target) == 0) {
        inlined();
    }
    large_frame();
}

int main(void) {
    for (int turn = 0; turn < 5; turn++) {
        lands();
    }
    return 0;
}
