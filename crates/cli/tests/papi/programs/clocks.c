/* Needs the stand-in for the PMU, under which every hardware event counts nanoseconds. */
#include <time.h>

#include "check.h"

static void spin_ms(int ms) {
    long long end_ns = PAPI_get_virt_nsec() + ms * 1000000LL;
    while (PAPI_get_virt_nsec() < end_ns) write_watched(100000);
}

static volatile int calls;

static void handler(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)context;
    calls += vector == 2;
}

static void derived(void) {
    int set = PAPI_NULL;
    long long values[2];
    PAPI_event_info_t info;
    OK(PAPI_get_event_info(PAPI_L1_TCM, &info));
    CHECK(info.count == 2 && info.event_type & PAPI_PRESET_BIT_L1);
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_events(set, (int[]){PAPI_TOT_CYC, PAPI_L1_TCM}, 2));
    OK(PAPI_overflow(set, PAPI_L1_TCM, 20000000, PAPI_OVERFLOW_FORCE_SW, handler));
    OK(PAPI_start(set));
    spin_ms(200);
    OK(PAPI_stop(set, values));
    CHECK(llabs(values[1] - 2 * values[0]) < values[0] / 5);
    CHECK(calls > 5 && calls <= values[1] / 20000000);
}

static void rates(void) {
    float real_s = -1, cpu_s = -1, per_cycle = -1;
    long long count = -1, cycles, nominal;
    OK(PAPI_ipc(&real_s, &cpu_s, &count, &per_cycle));
    CHECK(real_s == 0 && count == 0 && per_cycle == 0);
    for (int ms = 200; ms >= 50; ms /= 4) {
        spin_ms(ms);
        OK(PAPI_ipc(&real_s, &cpu_s, &count, &per_cycle));
        CHECK(cpu_s * 1000 >= ms - 1 && cpu_s * 1000 < 3 * ms && real_s > 0.9 * cpu_s);
        CHECK(count > ms * 900000LL && per_cycle > 0.8 && per_cycle < 1.2);
    }
    for (int turn = 0; turn < 2; turn++, spin_ms(20))
        OK(PAPI_epc(PAPI_L1_TCM, &real_s, &cpu_s, &nominal, &cycles, &count, &per_cycle));
    CHECK(nominal > 0 && count > cycles && per_cycle > 1.5 && per_cycle < 2.5);
    CHECK(PAPI_flops_rate(PAPI_TOT_CYC, &real_s, &cpu_s, &count, &per_cycle) == PAPI_ENOEVNT);
    OK(PAPI_rate_stop());
    CHECK(PAPI_rate_stop() == PAPI_ENOEVNT);
}

static long long raw_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The timer never steps back, and one offset to the kernel's clock fits every reading within 5 us. */
static void wall_time(void) {
    long long last = PAPI_get_real_nsec(), lowest = LLONG_MIN, highest = LLONG_MAX;
    CHECK(llabs(last / 1000000000 - time(NULL)) < 60);
    for (int i = 0; i < 2000000; i++) {
        long long before = raw_ns(), first = PAPI_get_real_nsec(), now = PAPI_get_real_nsec();
        long long after = raw_ns();
        CHECK(first >= last && now >= first);
        last = now;
        if (now - after > lowest) lowest = now - after;
        if (now - before < highest) highest = now - before;
    }
    CHECK(lowest - highest < 5000);
}

int main(void) {
    rates();
    derived();
    wall_time();
}
