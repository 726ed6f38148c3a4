// Threads, a child and a signal handler all write, and then the process is killed.
#include "../common.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { THREADS = 4, ROUNDS = 50000 };
static FILE *shared;
static int raw;
static int ticks;

NOINLINE void *write_lines(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(fprintf(shared, "%d\n", round) > 0);
    }
    CHECK(write(raw, "thread", 6) == 6);
    return unused;
}

static void *wait_for_input(void *file) {
    char byte = 0;
    CHECK(read(*(int *)file, &byte, 1) == 2);
    return NULL;
}

static void tick(int signal) { (void)!write(ticks, &signal, 1); }

int main(void) {
    raw = open("raw", O_WRONLY | O_CREAT, 0600);
    ticks = open("ticks", O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(write(raw, "before", 6) == 6);
    if (fork() == 0) {
        CHECK(write(raw, "child", 5) == 5);
        _exit(0);
    }
    CHECK(wait(NULL) > 0);

    int ends[2];
    pthread_t threads[THREADS];
    void *result = NULL;
    CHECK(pipe(ends) == 0 && pthread_create(threads, NULL, wait_for_input, ends) == 0);
    CHECK(pthread_cancel(threads[0]) == 0 && pthread_join(threads[0], &result) == 0 && result == PTHREAD_CANCELED);

    shared = fopen("shared", "w");
    CHECK(shared && signal(SIGALRM, tick) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_create(&threads[index], NULL, write_lines, NULL) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_join(threads[index], NULL) == 0);
    }
    CHECK(signal(SIGALRM, SIG_IGN) != SIG_ERR && fflush(shared) == 0);
    return raise(SIGKILL);
}
