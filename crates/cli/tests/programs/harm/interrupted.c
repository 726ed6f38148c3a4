// A signal whose handler lacks SA_RESTART ends a read that sleeps.
#include "../common.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

static volatile sig_atomic_t signals_after_sleep;
static volatile long sleeps_before;

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

// One that comes before the read has begun cannot end it.
static void count(int number) {
    (void)number;
    signals_after_sleep += sleeps() != sleeps_before;
}

static void repeat_every(long us) {
    struct itimerval times = {{0, us}, {0, us}};
    setitimer(ITIMER_REAL, &times, NULL);
}

int main(void) {
    struct sigaction action = {.sa_handler = count};
    int ends[2], resumed = 0;
    CHECK(pipe(ends) == 0 && sigaction(SIGALRM, &action, NULL) == 0);
    for (int turn = 0; turn < 20000; turn++) {
        char byte = 0;
        signals_after_sleep = 0;
        sleeps_before = sleeps();
        repeat_every(100);
        long result = read(ends[0], &byte, 1);
        long more_sleeps = sleeps() - sleeps_before;
        repeat_every(0);
        CHECK(result == -1);
        resumed += signals_after_sleep > 1 && more_sleeps > 1;
    }
    // A sample that waits for the kernel just before the read looks the same, but is much rarer.
    CHECK(resumed <= 2);
}
