/* No way leads from its loop to a return, so only tables can give the callers. */
#include <stdlib.h>

static volatile long sink;

__attribute__((noinline, noreturn)) static void serve(void) {
    for (long turn = 0; turn < 200000000; turn++) {
        sink = sink * 3 + 1;
    }
    _Exit(0);
}

int main(void) { serve(); }
