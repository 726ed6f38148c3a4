// In each scenario thread 1 keeps thread 0 waiting for 80 ms, at another kind of object.
#include "scenarios.h"
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

static atomic_int step;
static mtx_t mutex;
static cnd_t condition;
static pthread_spinlock_t spin;
static sem_t semaphore;

// Thread 1 has what it needs, and thread 0 is about to wait for it.
static void meet(int is_late) {
    static _Thread_local int meetings;
    meetings++;
    await_flag(&step, 2 * meetings - 1 - is_late);
    step++;
    await_flag(&step, 2 * meetings);
}

static NOINLINE void linger(void) {
    usleep(80000);
    keep();
}

NOINLINE void c11_mutex(int is_late) {
    CHECK(!is_late || mtx_lock(&mutex) == thrd_success);
    meet(is_late);
    is_late ? linger() : CHECK(mtx_lock(&mutex) == thrd_success);
    CHECK(mtx_unlock(&mutex) == thrd_success);
}

NOINLINE void spin_lock(int is_late) {
    CHECK(!is_late || pthread_spin_lock(&spin) == 0);
    meet(is_late);
    is_late ? linger() : CHECK(pthread_spin_lock(&spin) == 0);
    CHECK(pthread_spin_unlock(&spin) == 0);
}

NOINLINE void late_post(int is_late) {
    meet(is_late);
    if (is_late) {
        linger();
    }
    errno = EDOM;
    CHECK((is_late ? sem_post(&semaphore) : sem_wait(&semaphore)) == 0 && errno == EDOM);
}

NOINLINE void bare_futex(int is_late) {
    static atomic_int word;
    meet(is_late);
    if (is_late) {
        linger();
        word = 1;
        CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) >= 0);
    }
    while (!word) {
        syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, FUTEX_BITSET_MATCH_ANY);
    }
    keep();
}

// The signal comes before or after the delay, for all of which the signaller has the mutex.
HELPER void signal_with_mutex(int is_late, int is_early) {
    static atomic_int is_set;
    if (!is_late) {
        CHECK(mtx_lock(&mutex) == thrd_success);
        is_set = 0;
    }
    meet(is_late);
    if (is_late) {
        CHECK(mtx_lock(&mutex) == thrd_success);
        is_set = 1;
        CHECK(!is_early || cnd_signal(&condition) == thrd_success);
        linger();
        CHECK(is_early || cnd_signal(&condition) == thrd_success);
    }
    while (!is_set) {
        CHECK(cnd_wait(&condition, &mutex) == thrd_success);
    }
    CHECK(mtx_unlock(&mutex) == thrd_success);
}

NOINLINE void late_signal(int is_late) { signal_with_mutex(is_late, 0); }

NOINLINE void kept_mutex(int is_late) { signal_with_mutex(is_late, 1); }

static int play(void *is_late) {
    void (*const scenarios[])(int) = {c11_mutex, spin_lock, late_post, bare_futex, late_signal, kept_mutex};
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        scenarios[index](is_late != NULL);
        meet(is_late != NULL);
    }
    if (is_late) {
        linger();
    }
    return 7;
}

// The post comes from a child process.
NOINLINE void shared_semaphore(void) {
    sem_t *shared = mmap(NULL, 2 * sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED && sem_init(&shared[0], 1, 0) == 0 && sem_init(&shared[1], 1, 0) == 0);
    if (fork() == 0) {
        while (sem_trywait(&shared[1]) != 0) {
            usleep(1000);
        }
        linger();
        _exit(sem_post(&shared[0]));
    }
    CHECK(sem_post(&shared[1]) == 0 && sem_wait(&shared[0]) == 0 && wait(NULL) > 0);
}

// Each call keeps its results, and those that find their object free leave no record.
NOINLINE void contracts(void) {
    const struct timespec long_ago = {1, 0}, invalid = {0, -1};
    CHECK(sem_timedwait(&semaphore, &long_ago) == -1 && errno == ETIMEDOUT);
    CHECK(sem_post(&semaphore) == 0 && sem_timedwait(&semaphore, &invalid) == -1 && errno == EINVAL);
    CHECK(sem_wait(&semaphore) == 0 && mtx_lock(&mutex) == thrd_success);
    CHECK(mtx_timedlock(&mutex, &long_ago) == thrd_timedout && mtx_unlock(&mutex) == thrd_success);
    CHECK(syscall(SYS_futex, &(int){1}, FUTEX_WAIT_PRIVATE, 0, NULL) == -1 && errno == EAGAIN);
    CHECK(syscall(SYS_getpid) == getpid() && syscall(SYS_close, -1) == -1 && errno == EBADF);
}

int main(void) {
    thrd_t thread;
    int result = 0;
    CHECK(mtx_init(&mutex, mtx_timed) == thrd_success && cnd_init(&condition) == thrd_success);
    CHECK(pthread_spin_init(&spin, 0) == 0 && sem_init(&semaphore, 0, 0) == 0);
    CHECK(thrd_create(&thread, play, &thread) == thrd_success);
    play(NULL);
    CHECK(thrd_join(thread, &result) == thrd_success && result == 7);
    shared_semaphore();
    contracts();
}
