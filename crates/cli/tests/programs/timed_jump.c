// A timer's handler jumps out of a loop of calls, mostly from the middle of recording one.
#include "common.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf target;

UNTRACED static void handler(int signal) { siglongjmp(target, signal); }

NOINLINE void leaf(void) { keep(); }

NOINLINE void after(void) { keep(); }

NOINLINE void lands(void) {
    if (sigsetjmp(target, 1) == 0) {
        struct itimerval once = {.it_value.tv_usec = 200};
        CHECK(setitimer(ITIMER_REAL, &once, NULL) == 0);
        for (;;) {
            leaf();
        }
    }
    after();
}

int main(void) {
    CHECK(signal(SIGALRM, handler) != SIG_ERR);
    for (int turn = 0; turn < 300; turn++) {
        lands();
    }
    return 0;
}
