/* Nested regions in two threads, with known writes. With an argument, it prints their event instead. */
#include <pthread.h>

#include "check.h"

static void *solve(void *unused) {
    OK(PAPI_hl_region_begin("solve"));
    write_watched(100);
    for (int step = 0; step < 3; step++) {
        OK(PAPI_hl_region_begin("step"));
        write_watched(10);
        OK(PAPI_hl_region_end("step"));
    }
    OK(PAPI_hl_region_end("solve"));
    return unused;
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) return printf("mem:%p/8:w\n", (void *)&watched) < 0;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, solve, NULL) == 0);
    solve(NULL);
    pthread_join(thread, NULL);
}
