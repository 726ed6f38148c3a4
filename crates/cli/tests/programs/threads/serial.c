// Serial work beside parallel work. With a number, that many POSIX threads share 400 ms after 100 ms of
// serial work. Without one, a quarter of the time lies between very short parallel regions.
#include "scenarios.h"
#include <pthread.h>
#include <stdlib.h>

static long workers;

static inline void spin_us(long microseconds) {
    for (long end_ns = now_ns() + 1000 * microseconds; now_ns() < end_ns;) {
    }
}

NOINLINE void alone(long microseconds) { spin_us(microseconds); }

NOINLINE void together(long microseconds) { spin_us(microseconds); }

static void *work(void *nothing) {
    together(400000 / workers);
    return nothing;
}

int main(int argc, char **argv) {
    if (argc == 1) {
        for (int step = 0; step < 20000; step++) {
            alone(10);
#pragma omp parallel num_threads(2)
            together(30);
        }
        return 0;
    }
    pthread_t threads[2];
    workers = strtol(argv[1], NULL, 10);
    CHECK(workers <= 2);
    alone(100000);
    for (long index = 0; index < workers; index++) {
        pthread_create(&threads[index], NULL, work, NULL);
    }
    for (long index = 0; index < workers; index++) {
        pthread_join(threads[index], NULL);
    }
    return 0;
}
