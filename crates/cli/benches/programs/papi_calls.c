/* Times calls of whichever libpapi is loaded, and prints picoseconds. A figure is the best of many
   short bursts, which leaves out those that were interrupted. */
#include <linux/perf_event.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BURSTS = 100 };

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

/* Lowers `best` to the time of one `call`, if this burst of them was faster. */
#define BURST(best, calls, call)                              \
    do {                                                      \
        long long start = now_ns();                           \
        for (int turn = 0; turn < (calls); turn++) (call);    \
        long long each = (now_ns() - start) * 1000 / (calls); \
        if (!(best) || each < (best)) (best) = each;          \
    } while (0)

static long long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void initialize(void) { CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT); }

static int set_of(int count) {
    int set = PAPI_NULL, events[] = {PAPI_TOT_CYC, PAPI_TOT_INS};
    CHECK(PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_events(set, events, count) == PAPI_OK);
    return set;
}

/* The same events, in the plainest form that one `read` gives. */
static int bare_group(int count) {
    int leader = -1;
    for (int i = 0; i < count; i++) {
        struct perf_event_attr event = {.size = sizeof event, .config = i, .disabled = !i};
        event.exclude_kernel = event.exclude_hv = 1;
        event.read_format = count > 1 ? PERF_FORMAT_GROUP : 0;
        int descriptor = (int)syscall(SYS_perf_event_open, &event, 0L, -1L, (long)leader, 0L);
        CHECK(descriptor >= 0);
        if (!i) leader = descriptor;
    }
    CHECK(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) == 0);
    return leader;
}

static void time_reading(int count) {
    long long papi_ps = 0, bare_ps = 0, values[2] = {0}, words[3];
    int set = set_of(count), bare = bare_group(count);
    CHECK(PAPI_start(set) == PAPI_OK);
    for (int burst = 0; burst < BURSTS; burst++) {
        long long before = values[count - 1];
        BURST(papi_ps, 500, CHECK(PAPI_read(set, values) == PAPI_OK));
        BURST(bare_ps, 500, CHECK(read(bare, words, sizeof words) > 0));
        CHECK(values[count - 1] > before);
    }
    printf("%lld %lld\n", papi_ps, bare_ps);
}

static void time_switching(void) {
    long long pair_ps = 0, value = 0;
    int set = set_of(1);
    for (int burst = 0; burst < BURSTS; burst++)
        BURST(pair_ps, 50, CHECK(!PAPI_start(set) && !PAPI_stop(set, &value) && value > 0));
    printf("%lld\n", pair_ps);
}

/* A burst is long enough to hold whatever a clock does only now and then. */
static void time_clock(void) {
    long long call_ps = 0, start_ns = now_ns(), papi_start_ns = PAPI_get_real_nsec();
    for (int burst = 0; burst < BURSTS; burst++) BURST(call_ps, 20000, PAPI_get_real_nsec());
    double pace = (double)(PAPI_get_real_nsec() - papi_start_ns) / (double)(now_ns() - start_ns);
    CHECK(pace > 0.5 && pace < 1.01);
    printf("%lld\n", call_ps);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    /* The kernel takes milliseconds over the first counter on an idle machine, whoever opens it. */
    if (!strcmp(argv[1], "first")) bare_group(1);
    now_ns();
    long long start_ns = now_ns();
    initialize();
    if (!strcmp(argv[1], "first")) CHECK(PAPI_start(set_of(1)) == PAPI_OK);
    long long elapsed_ns = now_ns() - start_ns;
    if (!strcmp(argv[1], "read-1")) time_reading(1);
    else if (!strcmp(argv[1], "read-2")) time_reading(2);
    else if (!strcmp(argv[1], "switch")) time_switching();
    else if (!strcmp(argv[1], "clock")) time_clock();
    else printf("%lld\n", elapsed_ns * 1000);
}
