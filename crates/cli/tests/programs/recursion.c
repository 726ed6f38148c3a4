// Usage: recursion DEPTH CALLS MILLISECONDS. Makes the calls and uses the time at that depth.
#include "common.h"
#include <stdlib.h>

static long calls, milliseconds;

NOINLINE void leaf(void) { keep(); }

NOINLINE void bottom(void) {
    for (long turn = 0; turn < calls; turn++) {
        leaf();
    }
    burn_ms(milliseconds);
}

NOINLINE void descend(long depth) {
    if (depth > 1) {
        descend(depth - 1);
    } else {
        bottom();
    }
    keep();
}

NOINLINE void after(void) { keep(); }

int main(int argc, char **argv) {
    CHECK(argc == 4);
    calls = strtol(argv[2], NULL, 10);
    milliseconds = strtol(argv[3], NULL, 10);
    descend(strtol(argv[1], NULL, 10));
    after();
    return 0;
}
