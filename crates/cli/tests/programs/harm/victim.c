// Usage: victim CALLS. Makes calls in a lasting thread, in brief threads and in brief children, and
// counts those that have returned in the file `aggregate.bin`. Its last word says how far it has got.
#include "../common.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { LASTING, THREADS, CHILDREN, STAGE, WORDS, BRIEF_CALLS = 25000 };

static volatile long *aggregate;
static long calls;

NOINLINE void in_lasting(void) { keep(); }

NOINLINE void in_thread(void) { keep(); }

NOINLINE void in_child(void) { keep(); }

static void make(void (*call)(void), int counter, long count) {
    for (long turn = 0; turn < count; turn++) {
        call();
        aggregate[counter]++;
    }
}

static void *lasting(void *unused) {
    make(in_lasting, LASTING, calls);
    return unused;
}

static void *brief(void *unused) {
    make(in_thread, THREADS, BRIEF_CALLS);
    return unused;
}

int main(int count, char **words) {
    CHECK(count == 2);
    calls = strtol(words[1], NULL, 10);
    int file = open("aggregate.bin", O_RDWR);
    aggregate = mmap(NULL, WORDS * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t threads[2];
    CHECK(aggregate != MAP_FAILED && pthread_create(&threads[0], NULL, lasting, NULL) == 0);
    aggregate[STAGE] = 1;
    for (long round = 0; round < calls / BRIEF_CALLS / 2; round++) {
        CHECK(pthread_create(&threads[1], NULL, brief, NULL) == 0);
        pid_t child = fork();
        if (child == 0) {
            make(in_child, CHILDREN, BRIEF_CALLS);
            _exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child && pthread_join(threads[1], NULL) == 0);
    }
    CHECK(pthread_join(threads[0], NULL) == 0);
    aggregate[STAGE] = 2;
    return 0;
}
