// Sleeps in a rank that end in every way, and a loop that sleeps between its polls.
#include "truth.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

static void ignore(int signal) { (void)signal; }

static void *sleep_for_ever(void *unused) {
    MPI_Barrier(MPI_COMM_SELF);
    for (;;) {
        sleep(1000);
    }
    return unused;
}

NOINLINE static void interrupted(void) {
    struct timespec left = {0};
    struct itimerval often = {{0, 1000}, {0, 1000}};
    CHECK(signal(SIGALRM, ignore) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
    CHECK(nanosleep(&(struct timespec){1000, 0}, &left) == -1 && errno == EINTR && left.tv_sec > 0);
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, &left, NULL) == EINTR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
}

NOINLINE static void dozing(void) {
    for (int turn = 0, flag; turn < 100; turn++) {
        MPI_Iprobe(0, 0, WORLD, &flag, MPI_STATUS_IGNORE);
        usleep(10);
    }
}

int main(void) {
    int level;
    void *result;
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    interrupted();
    dozing();
    CHECK(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0 && pthread_cancel(thread) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    return MPI_Finalize();
}
