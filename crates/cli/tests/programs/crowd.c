// Usage: crowd WAVES WIDTH. The threads of a wave are all alive at once, on the smallest stacks.
#include "common.h"
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_barrier_t all_started;
static pthread_t threads[4096];

NOINLINE void work(void) { keep(); }

NOINLINE void *member(void *unused) {
    work();
    pthread_barrier_wait(&all_started);
    work();
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    long waves = strtol(argv[1], NULL, 10);
    long width = strtol(argv[2], NULL, 10);
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small) == 0);
    CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_barrier_init(&all_started, NULL, width) == 0);
    for (long wave = 0; wave < waves; wave++) {
        for (long index = 0; index < width; index++) {
            CHECK(pthread_create(&threads[index], &small, member, NULL) == 0);
        }
        for (long index = 0; index < width; index++) {
            CHECK(pthread_join(threads[index], NULL) == 0);
        }
    }
    return 0;
}
