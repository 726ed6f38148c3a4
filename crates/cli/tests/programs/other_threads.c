// Usage: other_threads c11|clone|timer. Runs `body` in a thread that pthread_create did not make.
#include "common.h"
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <threads.h>

static sem_t done;

NOINLINE void work(void) { keep(); }

NOINLINE int body(void *unused) {
    for (int turn = 0; turn < 1000; turn++) {
        work();
    }
    burn_ms(100);
    return unused != NULL;
}

HELPER void by_c11(void) {
    thrd_t thread;
    CHECK(thrd_create(&thread, body, NULL) == thrd_success);
    CHECK(thrd_join(thread, NULL) == thrd_success);
}

// Without CLONE_SETTLS the thread shares its creator's thread-local storage.
HELPER void by_clone(void) {
    static _Alignas(16) char stack[1 << 18];
    static volatile pid_t running = 1;
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    flags |= CLONE_CHILD_CLEARTID;
    CHECK(clone(body, stack + sizeof stack, flags, NULL, NULL, NULL, &running) > 0);
    while (running) {
        syscall(SYS_futex, &running, FUTEX_WAIT, 1, NULL);
    }
}

UNTRACED static void notified(union sigval value) {
    body(value.sival_ptr);
    CHECK(sem_post(&done) == 0);
}

HELPER void by_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified};
    struct itimerspec once = {.it_value.tv_nsec = 1};
    timer_t timer;
    CHECK(sem_init(&done, 0, 0) == 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &once, NULL) == 0);
    CHECK(sem_wait(&done) == 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "c11") == 0) {
        by_c11();
    } else if (strcmp(argv[1], "clone") == 0) {
        by_clone();
    } else {
        by_timer();
    }
    work();
    return 0;
}
