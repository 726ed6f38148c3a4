// A library whose constructor runs one thread to its end, and leaves another to its destructor.
#include "../common.h"

#include <pthread.h>

static pthread_t lasting;

NOINLINE static void early_work(void) { keep(); }

static void *body(void *unused) {
    for (int turn = 0; turn < 50000; turn++) {
        early_work();
    }
    return unused;
}

__attribute__((constructor)) static void start(void) {
    pthread_t brief;
    CHECK(pthread_create(&brief, NULL, body, NULL) == 0 && pthread_join(brief, NULL) == 0);
    CHECK(pthread_create(&lasting, NULL, body, NULL) == 0);
}

__attribute__((destructor)) static void stop(void) {
    printf("joined %d\n", pthread_join(lasting, NULL));
}
