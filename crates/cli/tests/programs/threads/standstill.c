// Two threads take two locks in opposite orders, and others wait where nothing is recorded.
// The arguments are how SIGTERM ends the process, and the number of those others.
#include "../common.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;
static const char *ending;

// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): programs do this.
static void end(int signal) { strcmp(ending, "exit") == 0 ? exit(signal) : _exit(signal); }

static void *idle(void *unused) {
    for (;;) {
        pause();
    }
    return unused;
}

NOINLINE static void *take_both(void *is_second) {
    pthread_mutex_lock(&locks[is_second != NULL]);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&locks[is_second == NULL]);
    return NULL;
}

int main(int count, char **words) {
    pthread_t thread;
    pthread_attr_t small;
    CHECK(count == 3);
    ending = words[1];
    CHECK(signal(SIGTERM, end) != SIG_ERR && pthread_barrier_init(&both, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, take_both, &both) == 0);
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 1 << 17) == 0);
    for (long left = strtol(words[2], NULL, 10); left > 0; left--) {
        CHECK(pthread_create(&thread, &small, idle, NULL) == 0);
    }
    announce();
    take_both(NULL);
    return 0;
}
