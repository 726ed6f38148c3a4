// Starts a thread with every signal blocked, as thread pools do.
#include "common.h"
#include <pthread.h>
#include <signal.h>

NOINLINE void *computes(void *unused) {
    burn_ms(200);
    return unused;
}

int main(void) {
    sigset_t all;
    pthread_t thread;
    CHECK(sigfillset(&all) == 0 && pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    CHECK(pthread_create(&thread, NULL, computes, NULL) == 0);
    return pthread_join(thread, NULL);
}
