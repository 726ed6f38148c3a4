// Thread 2 holds up threads 0 and 1 in each scenario.
#include "scenarios.h"
#include <errno.h>
#include <pthread.h>

enum { LATE = 2 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t is_ready = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;

NOINLINE void held_mutex(int self) {
    static atomic_int step;
    await_flag(&step, self != LATE);
    long from_ns = now_ns();
    pthread_mutex_lock(&mutex);
    long until_ns = now_ns();
    if (self == LATE) {
        step = 1;
        delay();
    }
    pthread_mutex_unlock(&mutex);
    note(__func__, self, from_ns, until_ns);
}

NOINLINE void sleeping_holder(int self) {
    static atomic_int step;
    await_flag(&step, self != LATE);
    long from_ns = now_ns();
    pthread_mutex_lock(&mutex);
    long until_ns = now_ns();
    if (self == LATE) {
        step = 1;
        usleep(200000);
    }
    pthread_mutex_unlock(&mutex);
    note(__func__, self, from_ns, until_ns);
}

NOINLINE void held_for_writing(int self) {
    static atomic_int step;
    await_flag(&step, self != LATE);
    long from_ns = now_ns();
    if (self == LATE) {
        pthread_rwlock_wrlock(&table);
        step = 1;
        delay();
    } else {
        pthread_rwlock_rdlock(&table);
    }
    long until_ns = now_ns();
    pthread_rwlock_unlock(&table);
    note(__func__, self, from_ns, until_ns);
}

NOINLINE void held_for_reading(int self) {
    static atomic_int step;
    await_flag(&step, self != LATE);
    long from_ns = now_ns();
    if (self == LATE) {
        pthread_rwlock_rdlock(&table);
        step = 1;
        delay();
    } else {
        pthread_rwlock_wrlock(&table);
    }
    long until_ns = now_ns();
    pthread_rwlock_unlock(&table);
    note(__func__, self, from_ns, until_ns);
}

NOINLINE void late_signal(int self) {
    static atomic_int is_set;
    if (self == LATE) {
        delay();
    }
    pthread_mutex_lock(&mutex);
    long from_ns = now_ns();
    if (self == LATE) {
        is_set = 1;
        pthread_cond_broadcast(&is_ready);
    }
    while (!is_set) {
        pthread_cond_wait(&is_ready, &mutex);
    }
    pthread_mutex_unlock(&mutex);
    note(__func__, self, from_ns, 0);
}

NOINLINE void late_arrival(int self) {
    if (self == LATE) {
        delay();
    }
    long from_ns = now_ns();
    pthread_barrier_wait(&barrier);
    note(__func__, self, from_ns, 0);
}

// Thread 0 waits first for thread 2 and then for thread 1, which hold a lock for reading.
NOINLINE void two_holders(int self) {
    static atomic_int step;
    if (self == 0) {
        await_flag(&step, 2);
        long from_ns = now_ns();
        pthread_rwlock_wrlock(&table);
        note(__func__, self, from_ns, now_ns());
    } else {
        pthread_rwlock_rdlock(&table);
        step++;
        await_flag(&step, 2);
        usleep(self == LATE ? 150000 : 400000);
        note(__func__, self, now_ns(), 0);
    }
    pthread_rwlock_unlock(&table);
    keep();
}

NOINLINE void *play(void *number) {
    void (*const scenarios[])(int) = {held_mutex,  sleeping_holder, held_for_writing, held_for_reading,
                                   late_signal, late_arrival,    two_holders};
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        pthread_barrier_wait(&barrier);
        scenarios[index](*(int *)number);
    }
    if (*(int *)number == LATE) {
        usleep(300000);
        delay();
        note("late_end", LATE, now_ns(), 0);
    }
    return NULL;
}

int main(void) {
    static int numbers[] = {0, 1, LATE};
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 3);
    for (int index = 1; index < 3; index++) {
        CHECK(pthread_create(&threads[index], NULL, play, &numbers[index]) == 0);
    }
    play(&numbers[0]);
    note("late_end", 0, now_ns(), 0);
    CHECK(pthread_join(threads[LATE], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
    return 0;
}
