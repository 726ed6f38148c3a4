/* Passes through regions with known counts, and prints the calls that the runtime would get. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

void skewline_papi_enter(const char *name) { dprintf(1, "+%s ", name); }
void skewline_papi_exit(const char *name) { dprintf(1, "-%s ", name); }

static void *worker(void *unused) {
    OK(PAPI_hl_region_begin("worker"));
    write_watched(7);
    OK(PAPI_hl_region_end("worker"));
    OK(PAPI_hl_stop());
    return unused;
}

int main(void) {
    char events[200];
    void *word = (void *)&watched;
    snprintf(events, sizeof events, "mem:%p/8:w, no-such-event,mem:%p/4:w=instant", word, word);
    setenv("PAPI_EVENTS", events, 1);
    CHECK(PAPI_hl_region_end("outer") == PAPI_ENOTRUN);
    OK(PAPI_hl_region_begin("outer"));
    write_watched(100);
    OK(PAPI_hl_read("outer"));
    OK(PAPI_hl_region_begin("in\"ner"));
    write_watched(10);
    OK(PAPI_hl_region_end("in\"ner"));
    CHECK(PAPI_hl_region_end("in\"ner") == PAPI_EINVAL);
    if (fork() == 0) exit(0);
    wait(NULL);
    write_watched(1);
    OK(PAPI_hl_region_end("outer"));
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    OK(PAPI_hl_region_begin("endless"));
    CHECK(chdir("/") == 0);
}
