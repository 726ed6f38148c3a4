// Usage: corners limits|shared|deep. Each is a way to wait that is easily misread.
#include "scenarios.h"
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t is_ready = PTHREAD_COND_INITIALIZER;
static atomic_int step;

static void *signal_late(void *unused) {
    usleep(310000);
    pthread_mutex_lock(&mutex);
    step = 1;
    pthread_cond_signal(&is_ready);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void wait_with_limits(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, signal_late, NULL);
    while (step == 0) {
        long limit_ns = now_ns() + 60000000;
        struct timespec limit = {limit_ns / 1000000000, limit_ns % 1000000000};
        pthread_cond_clockwait(&is_ready, &mutex, CLOCK_MONOTONIC, &limit);
    }
}

static void share_a_barrier(void) {
    pthread_barrierattr_t attributes;
    pthread_barrier_t *barrier = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier, &attributes, 2);
    // A parent that does no work would be left out of the report.
    burn_ms(50);
    if (fork() == 0) {
        usleep(300000);
    }
    pthread_barrier_wait(barrier);
    wait(NULL);
}

static long descend(long depth) {
    long below = 0;
    if (depth > 0) {
#pragma omp task shared(below)
        below = descend(depth - 1);
#pragma omp taskwait
    }
    return below + 1;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "limits") == 0) {
        wait_with_limits();
    } else if (strcmp(argv[1], "shared") == 0) {
        share_a_barrier();
    } else {
        // Alone, this takes more than half of a stack of 8 MB.
#pragma omp parallel num_threads(1)
        CHECK(descend(12000) == 12001);
    }
    return 0;
}
