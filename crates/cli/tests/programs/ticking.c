// A timer's instrumented handler interrupts a loop of calls. Prints the number of each.
#include "common.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;

NOINLINE void work(void) { keep(); }

NOINLINE void handler(int signal) { ticks += signal == SIGALRM; }

int main(void) {
    struct itimerval often = {.it_value.tv_usec = 200, .it_interval.tv_usec = 200};
    CHECK(signal(SIGALRM, handler) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
    long turns = 0;
    for (; ticks < 200; turns++) {
        work();
    }
    CHECK(signal(SIGALRM, SIG_IGN) != SIG_ERR);
    printf("%ld %d\n", turns, ticks);
    return 0;
}
