// Makes 100 calls, waits for input, and is killed.
#include "common.h"
#include <signal.h>

NOINLINE void step(void) { keep(); }

int main(void) {
    for (int index = 0; index < 100; index++) {
        step();
    }
    announce();
    CHECK(getchar() != EOF);
    return raise(SIGKILL);
}
