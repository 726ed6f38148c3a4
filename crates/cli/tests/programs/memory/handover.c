// Threads free what others have allocated, a child allocates too, and then the process is killed.
#include "../common.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { THREADS = 4, BLOCKS = 50000, BYTES = 100 };
static void *volatile blocks[THREADS][BLOCKS];
static pthread_barrier_t barrier;
static pthread_key_t key;

NOINLINE void produce(long index) {
    for (int block = 0; block < BLOCKS; block++) {
        blocks[index][block] = malloc(BYTES);
    }
}

// The last round of destructors comes after the thread's own recording has ended.
static void free_at_the_very_end(void *block) {
    static __thread int round;
    if (++round < 4) {
        CHECK(pthread_setspecific(key, block) == 0);
    } else {
        free(block);
    }
}

NOINLINE void keepsake(void) { CHECK(pthread_setspecific(key, malloc(77)) == 0); }

static void *work(void *index) {
    keepsake();
    produce((long)index);
    pthread_barrier_wait(&barrier);
    for (int block = 1; block < BLOCKS; block++) {
        free(blocks[((long)index + 1) % THREADS][block]);
    }
    return NULL;
}

NOINLINE void in_child(void) {
    free(blocks[0][0]);
    blocks[0][0] = malloc(5000);
}

int main(void) {
    pthread_t threads[THREADS];
    CHECK(pthread_barrier_init(&barrier, NULL, THREADS) == 0 && pthread_key_create(&key, free_at_the_very_end) == 0);
    for (long index = 0; index < THREADS; index++) {
        CHECK(pthread_create(&threads[index], NULL, work, (void *)index) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_join(threads[index], NULL) == 0);
    }
    if (fork() == 0) {
        in_child();
    } else {
        CHECK(wait(NULL) > 0);
    }
    return raise(SIGKILL);
}
