/* Ends its measurements after `main`, as a static C++ object would. Needs the stand-in for the PMU. */
#include "check.h"

static long long instructions_since_last_call(void) {
    float real_s, cpu_s, per_cycle;
    long long count = 0;
    OK(PAPI_ipc(&real_s, &cpu_s, &count, &per_cycle));
    return count;
}

static void finish(void) {
    if (instructions_since_last_call() <= 0 || PAPI_hl_region_end("whole") != PAPI_OK) abort();
}

int main(void) {
    OK(PAPI_hl_region_begin("whole"));
    instructions_since_last_call();
    atexit(finish);
    write_watched(1000);
}
