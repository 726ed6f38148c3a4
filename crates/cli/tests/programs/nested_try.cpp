// An inlined function catches what its caller would catch too, and goes on.
#include "common.h"

NOINLINE void mark() { keep(); }

NOINLINE void thrower() { throw 1; }

static inline __attribute__((always_inline)) void inner() {
    try {
        thrower();
    } catch (int) {
        mark();
    }
}

int main() {
    try {
        inner();
        thrower();
    } catch (int) {
        mark();
    }
    return 0;
}
