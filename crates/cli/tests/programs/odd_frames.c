// Usage: odd_frames handler|vdso|loader. Uses CPU time below frames that are hard to walk.
#include "common.h"
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

NOINLINE void handler(int signal) {
    burn_ms(200);
    (void)signal;
}

NOINLINE void interrupted(void) {
    static char room[1 << 16];
    stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
}

// The vDSO serves a coarse clock without the kernel, whatever the machine's clock source.
NOINLINE void asks_time(void) {
    struct timespec now;
    while (thread_cpu_us() < 300000) {
        for (int turn = 0; turn < 50000; turn++) {
            CHECK(clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0);
        }
    }
}

NOINLINE void loads(void) { CHECK(dlopen("./slow_start.so", RTLD_NOW) != NULL); }

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "handler") == 0) {
        interrupted();
    } else if (strcmp(argv[1], "vdso") == 0) {
        asks_time();
    } else {
        loads();
    }
    return 0;
}
