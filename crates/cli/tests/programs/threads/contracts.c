// What locks and waits promise still holds, and a lock that is free leaves no record.
#include "scenarios.h"
#include <errno.h>
#include <pthread.h>

static pthread_mutex_t mutex;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int step;

static void make_mutex(int type, int robustness) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutex_init(&mutex, &attributes);
}

static void *die_with_lock(void *result) {
    pthread_mutex_lock(&mutex);
    return result;
}

static void unlock(void *unused) {
    (void)unused;
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    step = 2;
}

static void *wait_for_ever(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, NULL);
    for (step = 1; step == 1;) {
        pthread_cond_wait(&never, &mutex);
    }
    pthread_cleanup_pop(0);
    return unused;
}

NOINLINE void free_locks(void) {
    static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
    make_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    for (int turn = 0; turn < 100000; turn++) {
        errno = EDOM;
        CHECK(pthread_mutex_lock(&mutex) == 0);
        CHECK(pthread_mutex_lock(&mutex) == 0);
        CHECK(pthread_mutex_unlock(&mutex) == 0);
        CHECK(pthread_mutex_unlock(&mutex) == 0);
        CHECK(pthread_rwlock_wrlock(&table) == 0 && pthread_rwlock_unlock(&table) == 0);
        CHECK(pthread_cond_signal(&never) == 0 && errno == EDOM);
    }
}

int main(void) {
    pthread_t thread;
    void *result = NULL;
    make_mutex(PTHREAD_MUTEX_DEFAULT, PTHREAD_MUTEX_ROBUST);
    pthread_create(&thread, NULL, die_with_lock, &mutex);
    CHECK(pthread_join(thread, &result) == 0 && result == &mutex);
    CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
    CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
    CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);

    make_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    await_flag(&step, 1);
    CHECK(pthread_mutex_lock(&mutex) == 0);
    CHECK(pthread_mutex_lock(&mutex) == EDEADLK);
    const struct timespec long_ago = {1, 0};
    CHECK(pthread_cond_timedwait(&never, &mutex, &long_ago) == ETIMEDOUT);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_unlock(&mutex) == EPERM);
    pthread_cancel(thread);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && step == 2);

    free_locks();
    return 0;
}
