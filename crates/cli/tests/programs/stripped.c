// Once stripped, the busy function has no symbol, and lies between two that keep theirs.
#include "common.h"

NOINLINE void neighbour_before(void) { keep(); }

NOINLINE static void nameless(void) { burn_ms(200); }

NOINLINE void neighbour_after(void) { keep(); }

int main(void) {
    neighbour_before();
    nameless();
    neighbour_after();
    return 0;
}
