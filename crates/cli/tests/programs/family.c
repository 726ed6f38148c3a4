// Three generations of threads, each named in another way and making another number of calls.
#include "common.h"
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

static sem_t named;

NOINLINE void work(void) { keep(); }

NOINLINE void leave(void) { pthread_exit(NULL); }

NOINLINE void *grandchild(void *unused) {
    CHECK(prctl(PR_SET_NAME, "grandchild") == 0);
    work();
    work();
    leave();
    return unused;
}

NOINLINE void *child(void *unused) {
    pthread_t thread;
    CHECK(sem_wait(&named) == 0);
    work();
    CHECK(pthread_create(&thread, NULL, grandchild, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    return unused;
}

int main(void) {
    pthread_t thread;
    CHECK(sem_init(&named, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, child, NULL) == 0);
    CHECK(pthread_setname_np(thread, "child") == 0);
    CHECK(sem_post(&named) == 0);
    return pthread_join(thread, NULL);
}
