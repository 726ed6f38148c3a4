// Forks a child that nobody waits for. Then it joins a thread, or with an argument it sleeps.
#include "../common.h"

#include <pthread.h>

NOINLINE static void *solve(void *unused) {
    burn_ms(500);
    return unused;
}

int main(int count, char **words) {
    (void)words;
    if (fork() == 0) {
        burn_ms(100);
        _exit(0);
    }
    pthread_t thread;
    if (count > 1) {
        return usleep(1000000);
    }
    CHECK(pthread_create(&thread, NULL, solve, NULL) == 0);
    return pthread_join(thread, NULL);
}
