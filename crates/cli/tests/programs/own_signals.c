// Handles the signals that profilers like to use, and prints how many of each it got.
#include "common.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t counts[NSIG];

static void count(int signal) { counts[signal]++; }

NOINLINE void computes(void) { burn_ms(100); }

int main(void) {
    struct sigaction action = {.sa_handler = count};
    struct sigaction old;
    CHECK(sigaction(SIGPROF, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGURG, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(signal(SIGURG, count) == count);
    struct itimerval often = {.it_value.tv_usec = 10000, .it_interval.tv_usec = 10000};
    CHECK(setitimer(ITIMER_PROF, &often, NULL) == 0);
    for (int turn = 0; turn < 3; turn++) {
        computes();
        CHECK(raise(SIGURG) == 0);
    }
    printf("%d %d\n", counts[SIGPROF], counts[SIGURG]);
    return 0;
}
