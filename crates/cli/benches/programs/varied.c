/* Calls that no cache or predictor learns, unlike those of fib. Each of SIZE steps enters one of 64
 * functions at random, which calls 4 out of 64 others at random: 5 calls, on 4,160 call paths. */
#include <stdint.h>

#include "timed.h"

typedef uint64_t function(uint64_t state);

UNTRACED static inline uint64_t next(uint64_t state) { return (state * 6364136223846793005U) + 1; }

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X)                                                                                     \
    EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7) EIGHT(X, 8)

#define LEAF(n)                                                                                    \
    static uint64_t leaf_##n(uint64_t state) { return next(state + (n)); }
#define LEAF_NAME(n) leaf_##n,
ALL(LEAF)
static function *const leaves[] = {ALL(LEAF_NAME)};

#define STEP(n)                                                                                    \
    static uint64_t step_##n(uint64_t state) {                                                     \
        for (int i = 0; i < 4; i++) {                                                              \
            state = leaves[state >> 58](state);                                                    \
        }                                                                                          \
        return next(state + (n));                                                                  \
    }
#define STEP_NAME(n) step_##n,
ALL(STEP)
static function *const steps[] = {ALL(STEP_NAME)};

UNTRACED static long work(long size) {
    uint64_t state = 1;
    for (long i = 0; i < size; i++) {
        uint64_t choice = state >> 58;
        state = steps[choice](next(state + (uint64_t)i));
    }
    return (long)(state >> 1);
}
