// Usage: calls STEPS. Each step makes five calls.
#include "common.h"
#include <stdlib.h>

NOINLINE void leaf(void) { keep(); }

static inline void inlined(void) { leaf(); }

NOINLINE void step(void) {
    leaf();
    leaf();
    inlined();
}

NOINLINE void setup(void) { leaf(); }

int main(int argc, char **argv) {
    CHECK(argc == 2);
    setup();
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        step();
    }
    return 0;
}
