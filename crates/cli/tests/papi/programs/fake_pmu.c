/* A stand-in for the PMU. Preloaded, it turns each request for a hardware, cache or raw event that
   goes through libc's syscall() into one for the task clock. Macros make it imitate more:

   COUNTERS=N      A group has room for N such events.
   BIG=A SMALL=B   CPU A is a big core with the PMU 4, and CPU B a small one.
   SKID            The events count context switches, so they overflow as a thread falls asleep. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

static int needs_pmu(const struct perf_event_attr *event) {
    return event && (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE ||
                     event->type == PERF_TYPE_RAW);
}

long syscall(long number, ...) {
    static long (*next)(long, ...);
    if (!next) next = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) words[i] = va_arg(list, long);
    va_end(list);

    struct perf_event_attr clock = {0};
    const struct perf_event_attr *asked = (void *)words[0];
    if (number == SYS_perf_event_open && needs_pmu(asked)) {
        unsigned size = asked->size ? asked->size : PERF_ATTR_SIZE_VER0;
        if (size > sizeof clock) size = sizeof clock;
        memcpy(&clock, asked, size);
        clock.size = size;
        clock.type = PERF_TYPE_SOFTWARE;
        clock.config = PERF_COUNT_SW_TASK_CLOCK;
        clock.precise_ip = 0;
#ifdef SKID
        clock.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        clock.exclude_kernel = 0;
#endif
#ifdef BIG
        words[2] = asked->config >> 32 > 4 ? SMALL : BIG;
#endif
#ifdef COUNTERS
        static int members;
        members = (int)words[3] < 0 ? 1 : members + 1;
        if (members > COUNTERS) {
            errno = EINVAL;
            return -1;
        }
#endif
        words[0] = (long)&clock;
    }
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
