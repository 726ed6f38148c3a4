/* The frame of every workload. `PROGRAM SIZE THREADS` runs work(SIZE) in each thread, then prints
 * the first thread's result, the nanoseconds that passed, and the CPU nanoseconds per thread. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Keeps a function out of the event count. */
#define UNTRACED __attribute__((no_instrument_function))

enum { MAX_THREADS = 64 };

static long work(long size);

UNTRACED static long now_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (time.tv_sec * 1000000000L) + time.tv_nsec;
}

UNTRACED static void *worker(void *size) {
    volatile long result = work(*(long *)size);
    (void)result;
    return NULL;
}

UNTRACED int main(int argc, char **argv) {
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS) {
        (void)fputs("usage: PROGRAM SIZE THREADS\n", stderr);
        return 2;
    }
    long size = strtol(argv[1], NULL, 10);
    pthread_t threads[MAX_THREADS];
    long start_ns = now_ns(CLOCK_MONOTONIC);
    long start_cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 1; i < count; i++) {
        if (pthread_create(&threads[i], NULL, worker, &size) != 0) {
            abort();
        }
    }
    long result = work(size);
    for (long i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    long cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns;
    printf("%ld %ld %ld\n", result, now_ns(CLOCK_MONOTONIC) - start_ns, cpu_ns / count);
    return 0;
}
