// Uses CPU time in the ratio 3 to 1, on two paths.
#include "common.h"

NOINLINE void heavy(void) { burn_ms(150); }

NOINLINE void light(void) { burn_ms(50); }

static inline __attribute__((always_inline)) void inlined(void) { light(); }

NOINLINE void solve(void) {
    heavy();
    inlined();
    keep();
}

int main(void) {
    for (int turn = 0; turn < 3; turn++) {
        solve();
    }
    return 0;
}
