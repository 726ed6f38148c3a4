// Two bursts of calls, each of many chunks, with a sleep between them.
#include "common.h"

NOINLINE void early(void) { keep(); }

NOINLINE void late(void) { keep(); }

NOINLINE void rest(void) { CHECK(usleep(200000) == 0); }

int main(void) {
    for (int turn = 0; turn < 200000; turn++) {
        early();
    }
    rest();
    for (int turn = 0; turn < 300000; turn++) {
        late();
    }
    return 0;
}
