// Planted delays. Each thread prints when it reached the point in a scenario at which one waits for
// another, and a lock's waiter also when it got the lock.
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include "../common.h"
#include <sched.h>
#include <stdatomic.h>

HELPER long now_ns(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

HELPER void note(const char *scenario, int thread, long from_ns, long until_ns) {
    printf("{\"name\": \"%s\", \"thread\": %d, \"from_ns\": %ld, \"until_ns\": %ld}\n", scenario, thread,
           from_ns, until_ns);
}

// Orders the threads of a scenario without a call that would be recorded.
HELPER void await_flag(atomic_int *flag, int value) {
    while (*flag < value) {
        sched_yield();
    }
}

static NOINLINE __attribute__((unused)) void delay(void) {
    burn_ms(80);
    keep();
}

#endif
