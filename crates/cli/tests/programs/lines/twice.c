// `solve` runs twice with a pause between, in which OpenMP's worker idles. Its loop has a call inlined.
#include "../common.h"

static volatile double sum;

static inline __attribute__((always_inline)) void add(void) { sum = sum + 1; }

NOINLINE static void solve(void) {
#pragma omp parallel num_threads(2)
    burn_ms(20);
    for (long end_us = thread_cpu_us() + 100000; thread_cpu_us() < end_us;) {
        for (int turn = 0; turn < 100000; turn++) { // inner
            add();
        }
    }
}

int main(void) {
    solve();
    burn_ms(600);
    solve();
}
