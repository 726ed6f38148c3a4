// Usage: endings WAY. Two threads make 100,000 calls each, which is some chunks and part of one;
// then the process ends in that way, or waits for the end of its input.
#include "common.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static sem_t has_worked;

NOINLINE void work(void) { keep(); }

HELPER void work_hard(void) {
    for (int turn = 0; turn < 100000; turn++) {
        work();
    }
}

NOINLINE void *bystander(void *unused) {
    work_hard();
    CHECK(sem_post(&has_worked) == 0);
    pause();
    return unused;
}

NOINLINE void end(const char *way) {
    char byte = 0;
    if (strcmp(way, "kill") == 0) {
        CHECK(raise(SIGKILL) == 0);
    } else if (strcmp(way, "fault") == 0) {
        *(volatile char *)"read-only" = byte;
    } else if (strcmp(way, "abort") == 0) {
        abort();
    } else if (strcmp(way, "_exit") == 0) {
        _exit(3);
    } else if (strcmp(way, "exec") == 0) {
        execlp("true", "true", NULL);
    }
    announce();
    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
}

int main(int argc, char **argv) {
    pthread_t thread;
    CHECK(argc == 2 && sem_init(&has_worked, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, bystander, NULL) == 0);
    work_hard();
    CHECK(sem_wait(&has_worked) == 0);
    end(argv[1]);
    return 0;
}
