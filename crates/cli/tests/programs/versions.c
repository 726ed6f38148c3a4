// Two versions of a program: SOLVE_MS and NAP_MS say how long its parts take.
#include "common.h"

#include <pthread.h>
#include <stdlib.h>

#ifndef SOLVE_MS
#define SOLVE_MS 50
#endif
#ifndef NAP_MS
#define NAP_MS 0
#endif

NOINLINE void steady(void) { burn_ms(150); }

NOINLINE void solve(void) { burn_ms(SOLVE_MS); }

NOINLINE void step(void) {
    solve();
    keep();
}

UNTRACED static void *nap(void *unused) {
    usleep(NAP_MS * 1000);
    return unused;
}

int main(int count, char **arguments) {
    pthread_t napper;
    steady();
    step();
    CHECK(pthread_create(&napper, NULL, nap, arguments) == 0 && pthread_join(napper, NULL) == 0);
    if (count > 1) {
        abort();
    }
    return 0;
}
