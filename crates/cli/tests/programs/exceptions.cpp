// Each `mark` must come out as a call of the function that names it in the source.
#include "common.h"

NOINLINE void mark() { keep(); }

NOINLINE void thrower() { throw 1; }

struct Guard {
    NOINLINE ~Guard() { keep(); }
};

NOINLINE void middle() { thrower(); }

NOINLINE void catches() {
    try {
        middle();
    } catch (int) {
        mark();
    }
    mark();
}

NOINLINE void rethrows() {
    try {
        thrower();
    } catch (...) {
        mark();
        throw;
    }
}

NOINLINE void catches_again() {
    try {
        rethrows();
    } catch (int) {
        mark();
    }
}

static inline __attribute__((always_inline)) void inlined_thrower() { thrower(); }

static inline __attribute__((always_inline)) void inlined_catcher() {
    try {
        inlined_thrower();
    } catch (int) {
        mark();
    }
}

NOINLINE void catches_inline() {
    inlined_catcher();
    mark();
}

NOINLINE void cleans_up() {
    Guard guard;
    thrower();
}

NOINLINE void catches_after_cleanup() {
    try {
        cleans_up();
    } catch (int) {
        mark();
    }
}

int main() {
    for (int turn = 0; turn < 3; turn++) {
        catches();
        catches_again();
        catches_inline();
        catches_after_cleanup();
    }
    return 0;
}
