// A thread with a name that a terminal, CSV or JSON could misread. The test renames `victim` too.
#include "common.h"
#include <pthread.h>

NOINLINE void victim(void) { burn_ms(100); }

NOINLINE void *body(void *unused) {
    CHECK(pthread_setname_np(pthread_self(), "a\"b,\n\033[2J\\\377") == 0);
    victim();
    return unused;
}

int main(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    burn_ms(50);
    return pthread_join(thread, NULL);
}
