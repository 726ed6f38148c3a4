// Two threads take two locks in opposite orders.
#include "scenarios.h"
#include <pthread.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static atomic_int step;

NOINLINE void *take_both(void *is_second) {
    pthread_mutex_lock(&locks[is_second != NULL]);
    step++;
    await_flag(&step, 2);
    pthread_mutex_lock(&locks[is_second == NULL]);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, take_both, &step);
    announce();
    take_both(NULL);
    return 0;
}
