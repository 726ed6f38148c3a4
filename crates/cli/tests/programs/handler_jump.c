// Leaves a signal handler with siglongjmp. The handler's stack lies above the interrupted calls.
#include "common.h"
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf target;

NOINLINE void handler(int signal) { siglongjmp(target, signal); }

NOINLINE void interrupted(void) { CHECK(raise(SIGUSR1) == 0); }

NOINLINE void after(void) { keep(); }

NOINLINE void lands(void) {
    if (sigsetjmp(target, 1) == 0) {
        interrupted();
    }
    after();
}

int main(void) {
    char room[1 << 16];
    stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
    CHECK(sigaltstack(&stack, NULL) == 0);
    for (int turn = 0; turn < 6; turn++) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = turn % 2 ? SA_ONSTACK : 0};
        CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
        lands();
    }
    stack.ss_flags = SS_DISABLE;
    return sigaltstack(&stack, NULL);
}
