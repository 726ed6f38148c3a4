/* Three loops of about equal cost inside one of steps: one that can be vectorised, a recurrence that
 * cannot, and one without floating-point work. The tests find them by the comments. */
#include <stdlib.h>

enum { SIZE = 1024 };

static double x[SIZE], y[SIZE];
static unsigned long state = 1;

static inline __attribute__((always_inline)) double smooth(double before, double own) {
    return before * 0.5 + own;
}

__attribute__((noinline)) static void scale(void) {
    for (int round = 0; round < 8; round++) { /* rounds */
        for (int i = 0; i < SIZE; i++) {      /* vector */
            y[i] = y[i] * 0.5 + x[i];
        }
        __asm__ volatile("" : : "r"(x), "r"(y) : "memory");
    }
}

__attribute__((noinline)) static void carry(void) {
    for (int i = 1; i < SIZE; i++) { /* scalar */
        y[i] = smooth(y[i - 1], x[i]);
    }
}

__attribute__((noinline)) static void scramble(void) {
    for (int i = 0; i < SIZE; i++) { /* integer */
        state = (state ^ (state >> 7)) * 0x5851f42d4c95UL;
    }
}

int main(int argc, char **argv) {
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 100000;
    for (int i = 0; i < SIZE; i++) {
        x[i] = i + argc;
    }
    for (long step = 0; step < steps; step++) { /* steps */
        scale();
        carry(); /* calls carry */
        scramble();
    }
    return y[1] < 0 || state == 0;
}
