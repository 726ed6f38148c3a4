// Two threads that do their work while they hold a lock. The program of docs/guides/waits.md.
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 2, BATCHES = 40, TERMS = 5000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double total;

static double sum_batch(int batch) {
    double sum = 0;
    for (int term = 1; term <= TERMS; term++) {
        sum += 1 / ((double)batch * TERMS + term);
    }
    return sum;
}

static void *worker(void *unused) {
    for (int batch = 0; batch < BATCHES; batch++) {
        pthread_mutex_lock(&lock);
        total += sum_batch(batch);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, worker, NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    printf("total %.4f\n", total);
    return 0;
}
