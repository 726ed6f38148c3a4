// Directives in odd places. The argument says which.
#include "../common.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

NOINLINE static void inner(void) {
#pragma acc parallel // inner
    keep();
    keep();
}

NOINLINE static void within(void (*work)(void)) {
#pragma acc parallel // outer
    work();
    keep();
}

static void *repeat(void *unused) {
    for (int round = 0; round < 500; round++) {
        inner();
    }
    return unused;
}

static void *keep_busy(void *unused) {
    for (;;) {
        repeat(unused);
    }
    return NULL;
}

static void rest(void) {}

// A child that hangs is ended by its alarm.
static void fork_beside_a_busy_thread(void) {
    pthread_t thread;
    inner();
    CHECK(pthread_create(&thread, NULL, keep_busy, NULL) == 0);
    for (int round = 0; round < 20; round++) {
        int status = 0;
        CHECK(usleep(500) == 0);
        pid_t forked = fork();
        if (forked == 0) {
            alarm(60);
            within(rest);
            _exit(0);
        }
        CHECK(waitpid(forked, &status, 0) == forked && status == 0);
    }
}

static void die(void) { raise(SIGKILL); }

static pid_t child;
static void split(void) { child = fork(); }

int main(int count, char **words) {
    CHECK(count == 2);
    if (!strcmp(words[1], "nested")) {
        within(inner);
    } else if (!strcmp(words[1], "threads")) {
        pthread_t threads[4];
        for (int index = 0; index < 4; index++) {
            CHECK(pthread_create(&threads[index], NULL, repeat, NULL) == 0);
        }
        for (int index = 0; index < 4; index++) {
            CHECK(pthread_join(threads[index], NULL) == 0);
        }
    } else if (!strcmp(words[1], "team")) {
#pragma omp parallel num_threads(2) // team
        {
            inner();
#pragma omp barrier
            inner();
            keep();
        }
    } else if (!strcmp(words[1], "fork")) {
        int status = 0;
        inner();
        within(split);
        inner();
        CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    } else if (!strcmp(words[1], "busy")) {
        fork_beside_a_busy_thread();
    } else if (!strcmp(words[1], "kill")) {
        inner();
        within(die);
    }
    keep();
}
