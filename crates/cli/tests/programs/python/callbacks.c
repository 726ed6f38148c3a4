/* A library between Python frames. */
#include <pthread.h>

#include "../common.h"

void compute(int ms) { burn_ms(ms); }

void call_back(void (*callback)(void)) { callback(); }

void call_again(void (*callback)(void)) { callback(); }

static void *native_thread(void *callback) {
    ((void (*)(void))callback)();
    return NULL;
}

void call_in_thread(void *callback) {
    pthread_t thread;
    pthread_create(&thread, NULL, native_thread, callback);
    pthread_join(thread, NULL);
}
