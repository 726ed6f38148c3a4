/* A fixed amount of work for a sampler: SIZE phases of some milliseconds, each under 1 to 200 frames
 * without frame pointers. The innermost frames keep changing, and pass through libc and the vDSO. */
#include <stdint.h>

#include "timed.h"

enum { MAX_DEPTH = 200, KEYS = 256, BATCHES = 60 };

static uint64_t next(uint64_t state) { return (state * 6364136223846793005U) + 1; }

/* A chain of dependent steps, whose speed varies little with what else the machine is doing. */
__attribute__((noinline)) static uint64_t churn(uint64_t state, int steps) {
    for (int i = 0; i < steps; i++) {
        state = next(state ^ (state >> 29));
    }
    return state;
}

static int compare(const void *left, const void *right) {
    uint64_t first = churn(*(const uint64_t *)left, 16);
    uint64_t second = churn(*(const uint64_t *)right, 16);
    return (first > second) - (first < second);
}

__attribute__((noinline)) static uint64_t batch(uint64_t state) {
    uint64_t keys[KEYS];
    for (int i = 0; i < KEYS; i++) {
        keys[i] = state = churn(state, 200);
        now_ns(CLOCK_MONOTONIC);
    }
    qsort(keys, KEYS, sizeof *keys, compare);
    return keys[0];
}

__attribute__((noinline)) static uint64_t descend(uint64_t state, long depth) {
    if (depth > 1) {
        /* The store keeps the call from becoming a jump. */
        volatile uint64_t result = descend(state, depth - 1);
        return result;
    }
    for (int i = 0; i < BATCHES; i++) {
        state = batch(state);
    }
    return state;
}

static long work(long size) {
    uint64_t state = 1;
    for (long phase = 0; phase < size; phase++) {
        state = descend(state, 1 + (phase * 77 % MAX_DEPTH));
    }
    return (long)(state >> 1);
}
