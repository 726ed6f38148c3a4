/* Counts breakpoints and page faults, which need no PMU. With an argument, root becomes nobody. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static int set = PAPI_NULL, writes, faults;
static long long values[2];

static void count_faults(void) {
    long page = sysconf(_SC_PAGESIZE);
    long long fewest = LLONG_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        volatile char *pages =
            mmap(NULL, 1000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)pages, 1000 * page, MADV_NOHUGEPAGE);
        OK(PAPI_start(set));
        for (int i = 0; i < 1000; i++) pages[i * page] = 1;
        OK(PAPI_stop(set, values));
        if (values[0] < fewest) fewest = values[0];
    }
    CHECK(fewest == 1000);
}

static void read_accumulate_and_write(void) {
    long long sums[2] = {0, 100}, cycles = 0;
    OK(PAPI_start(set));
    write_watched(5);
    OK(PAPI_accum(set, sums));
    write_watched(2);
    OK(PAPI_read_ts(set, values, &cycles));
    CHECK(sums[1] == 105 && values[1] == 2 && cycles > 0);
    OK(PAPI_write(set, sums));
    write_watched(3);
    OK(PAPI_stop(set, NULL));
    write_watched(3);
    OK(PAPI_read(set, values));
    CHECK(values[1] == 108 && PAPI_stop(set, values) == PAPI_ENOTRUN);
    OK(PAPI_reset(set));
    OK(PAPI_read(set, values));
    CHECK(values[1] == 0);
}

static void count_in_a_child(void) {
    int status = -1;
    OK(PAPI_start(set));
    if (fork() == 0) {
        OK(PAPI_start(set));
        write_watched(9);
        OK(PAPI_stop(set, values));
        PAPI_shutdown();
        _exit(values[1] != 9);
    }
    wait(&status);
    write_watched(4);
    OK(PAPI_stop(set, values));
    CHECK(status == 0 && values[1] == 4);
}

static int calls;

static void handler(int from, void *address, long long vector, void *context) {
    int index = -1, count = 1;
    OK(PAPI_get_overflow_event_index(from, vector, &index, &count));
    OK(PAPI_read(from, values));
    calls++;
    CHECK(address && context && index == 0 && values[0] == 100LL * calls);
    if (calls == 5) OK(PAPI_stop(from, NULL));
}

static void overflow(void) {
    OK(PAPI_overflow(set, writes, 100, 0, handler));
    OK(PAPI_remove_event(set, faults));
    OK(PAPI_start(set));
    write_watched(1000);
    OK(PAPI_read(set, values));
    CHECK(calls == 5 && values[0] == 500);
    OK(PAPI_overflow(set, writes, 0, 0, NULL));
}

static void profile(void) {
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    /* At this scale a bucket is 64 KiB wide. */
    unsigned short buckets[2] = {65000, 0}, others = 0;
    PAPI_sprofil_t ranges[2] = {{&others, 2, 0, 2}, {buckets, sizeof buckets, map->text_start, 2}};
    OK(PAPI_sprofil(ranges, 2, set, writes, 2, PAPI_PROFIL_POSIX));
    OK(PAPI_start(set));
    write_watched(200);
    CHECK(buckets[0] == 65100);
    write_watched(2000);
    OK(PAPI_stop(set, NULL));
    CHECK(buckets[0] == 65535 && buckets[1] == 0 && others == 0);
    OK(PAPI_sprofil(ranges, 2, set, writes, 0, PAPI_PROFIL_POSIX));
}

/* An event is listed or passes a query only if it can be added. */
static void list_only_what_opens(void) {
    int code = PAPI_NATIVE_MASK, listed = 0;
    for (int step = PAPI_ENUM_FIRST; !PAPI_enum_event(&code, step); step = PAPI_ENUM_EVENTS) {
        OK(PAPI_add_event(set, code));
        OK(PAPI_cleanup_eventset(set));
        listed++;
    }
    CHECK(listed >= 5 && listed == PAPI_get_component_info(0)->num_native_events);
    for (code = PAPI_PRESET_MASK; code <= PAPI_REF_CYC; code++) {
        CHECK(PAPI_query_event(code) == PAPI_add_event(set, code));
        OK(PAPI_cleanup_eventset(set));
    }
}

static void refuse_bad_input(void) {
    CHECK(PAPI_read(set, NULL) == PAPI_EINVAL && PAPI_read(-7, values) == PAPI_ENOEVST);
    CHECK(PAPI_start(set) == PAPI_EINVAL && PAPI_add_named_event(set, NULL) == PAPI_EINVAL);
    CHECK(PAPI_add_event(set, 0) == PAPI_EINVAL && PAPI_add_event(set, -1) == PAPI_ENOEVNT);
    CHECK(PAPI_attach(set, 0) == PAPI_EINVAL && PAPI_lock(2) == PAPI_EINVAL);
    CHECK(!PAPI_strerror(1) && !PAPI_strerror(INT_MIN) && !PAPI_get_component_info(-1));
    CHECK(PAPI_add_named_event(set, "page-fault") == PAPI_ENOEVNT);
    PAPI_perror("misspelt");
}

int main(int argc, char **argv) {
    (void)argv;
    CHECK(argc == 1 || geteuid() != 0 || setuid(65534) == 0);
    CHECK(PAPI_create_eventset(&set) == PAPI_ENOINIT);
    CHECK(PAPI_library_init(PAPI_VERSION_NUMBER(7, 1, 0, 0)) == PAPI_EINVAL);
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    char name[PAPI_MAX_STR_LEN];
    snprintf(name, sizeof name, "mem:%p/8:w", (void *)&watched);
    OK(PAPI_event_name_to_code(name, &writes));
    OK(PAPI_event_name_to_code("perf_event:::perf::PAGE-FAULTS", &faults));
    OK(PAPI_create_eventset(&set));
    CHECK(PAPI_add_events(set, (int[]){faults, writes, writes}, 3) == 2);
    count_faults();
    read_accumulate_and_write();
    count_in_a_child();
    overflow();
    profile();
    OK(PAPI_cleanup_eventset(set));
    list_only_what_opens();
    refuse_bad_input();
}
