// A plugin of any kind and scope, with known values. It is built with -DSCOREP=VERSION for Score-P's
// interface, and takes its kind and scope from the two digits that end its name.
//
// Each counter gives 1, 2, 3, ... and notes how far it got in the file `truth`, as a line of
// FILE RANK PROGRAM COUNT. A call out of order ends the process.
#include "../common.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#ifdef SCOREP
#include <scorep/SCOREP_MetricPlugins.h>
typedef SCOREP_Metric_Plugin_Info Info;
typedef SCOREP_Metric_Plugin_MetricProperties Metric;
typedef SCOREP_MetricTimeValuePair Sample;
_Static_assert(sizeof(Info) == 832 && offsetof(Info, delta_t) == 16 &&
                   offsetof(Info, get_current_value) == 56 && offsetof(Info, synchronize) == 88 &&
                   sizeof(Metric) == 48 && offsetof(Metric, exponent) == 32,
               "Score-P's layout");
#else
#include <vt_plugin_cntr.h>
typedef vt_plugin_cntr_info Info;
typedef vt_plugin_cntr_metric_info Metric;
typedef vt_plugin_cntr_timevalue Sample;
_Static_assert(sizeof(Info) == 904 && offsetof(Info, run_per) == 56 &&
                   offsetof(Info, get_all_values) == 80 && offsetof(Info, finalize) == 96 &&
                   sizeof(Metric) == 24,
               "VampirTrace's layout");
#endif

enum { MAX_COUNTERS = 16, LIST_LENGTH = 5, PUSHES = 2000 };

typedef struct {
    uint64_t count;
    uint64_t start;
    int reads;
    int is_enabled;
    int is_off_the_clock;
    pthread_t owner;
    pthread_t pusher;
    void *cookie;
    int32_t (*push)(void *, Sample);
} Counter;

static Counter counters[MAX_COUNTERS];
static int counter_count;
static int kind;
static int scope;
static const char *file;
static uint64_t (*now)(void);

static void identify(void) {
    Dl_info library;
    CHECK(dladdr(&kind, &library));
    file = strrchr(library.dli_fname, '/') + 1;
    const char *end = strstr(file, ".so");
    kind = end[-2] - '0';
    scope = end[-1] - '0';
}

static void set_clock(uint64_t (*clock)(void)) { now = clock; }

static int32_t init(void) {
    CHECK(now != NULL);
    return getenv("KNOWN_FAILS") ? 7 : 0;
}

static Metric *describe(char *request) {
    if (strcmp(request, "unknown") == 0) {
        return NULL;
    }
    Metric *all = calloc(2, sizeof *all);
    all->name = strdup(request);
#ifdef SCOREP
    all->mode = SCOREP_METRIC_MODE_ACCUMULATED_LAST;
    all->value_type = SCOREP_METRIC_VALUE_UINT64;
    all->base = SCOREP_METRIC_BASE_DECIMAL;
    all->exponent = strcmp(request, "milli") == 0 ? -3 : 0;
#else
    all->cntr_property = VT_PLUGIN_CNTR_ACC | VT_PLUGIN_CNTR_LAST |
                         (strcmp(request, "float") == 0 ? VT_PLUGIN_CNTR_FLOAT : 0);
#endif
    all->unit = strdup("J");
    return all;
}

static int32_t add_counter(char *name) {
    if (strcmp(name, "refused") == 0) {
        return -1;
    }
    int id = __atomic_fetch_add(&counter_count, 1, __ATOMIC_RELAXED);
    CHECK(id < MAX_COUNTERS);
    counters[id] = (Counter){.owner = pthread_self(), .start = now()};
    counters[id].is_off_the_clock = strcmp(name, "epoch") == 0;
    // The bits of the float 1.5 come next.
    counters[id].count = strcmp(name, "float") == 0 ? 0x3fc00000 - 1 : 0;
#ifdef SCOREP
    counters[id].is_enabled = 1;
#endif
    return id;
}

static uint64_t current(int32_t id) {
    CHECK(counters[id].is_enabled && pthread_equal(counters[id].owner, pthread_self()));
    errno = EDOM;
    return ++counters[id].count;
}

static int is_synchronised = 1;

// A list at the end is stamped with the counter's start, long before it is asked for.
static uint64_t list(int32_t id, Sample **samples) {
    if (getenv("KNOWN_IS_SILENT")) {
        return 0;
    }
    Counter *counter = &counters[id];
#ifdef SCOREP
    int is_at_end = kind == SCOREP_METRIC_ASYNC;
    *samples = malloc((LIST_LENGTH + 1) * sizeof(Sample));
#else
    int is_at_end = kind == VT_PLUGIN_CNTR_ASYNCH_POST_MORTEM;
    static __thread Sample own[LIST_LENGTH + 1];
    *samples = own;
#endif
    CHECK(counter->is_enabled && (!is_at_end || (is_synchronised && counter->count == 0)));
    for (int index = 0; index < LIST_LENGTH; index++) {
        uint64_t ticks = is_at_end ? counter->start + index : now();
        (*samples)[index] = (Sample){counter->is_off_the_clock ? UINT64_MAX : ticks, ++counter->count};
    }
    (*samples)[LIST_LENGTH] = (Sample){0, 1000000};
    return LIST_LENGTH + 1;
}

static void finalize(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    FILE *truth = fopen("truth", "a");
    CHECK(truth != NULL);
    for (int id = 0; id < counter_count; id++) {
#ifndef SCOREP
        CHECK(!counters[id].is_enabled);
#endif
        (void)fprintf(truth, "%s %s %s %lu\n", file, rank ? rank : "-",
                      program_invocation_short_name, counters[id].count);
    }
    CHECK(fclose(truth) == 0);
}

#ifdef SCOREP
static bool optional(int32_t id, uint64_t *value) {
    if (counters[id].reads++ % 2 == 1) {
        return false;
    }
    *value = current(id);
    return true;
}

static void synchronize(bool is_responsible, SCOREP_MetricSynchronizationMode moment) {
    static int calls;
    CHECK(SCOREP == 1 && is_responsible && (int)moment == 2 * calls++);
    is_synchronised = moment == SCOREP_METRIC_SYNCHRONIZATION_MODE_END;
}

static Info info(void) {
    identify();
    return (Info){.plugin_version = SCOREP,
                  .run_per = scope,
                  .sync = kind,
                  .delta_t = getenv("KNOWN_RESTS") ? UINT64_MAX : 0,
                  .initialize = init,
                  .finalize = finalize,
                  .get_event_info = describe,
                  .add_counter = add_counter,
                  .get_current_value = current,
                  .get_optional_value = optional,
                  .set_clock_function = set_clock,
                  .get_all_values = list,
                  .synchronize = synchronize};
}

// Version 0 returns a larger struct.
typedef struct {
    Info info;
    char rest[888 - sizeof(Info)];
} OldInfo;

#if SCOREP == 0
#define ENTRY(name) \
    OldInfo SCOREP_MetricPlugin_old##name##_get_info(void) { return (OldInfo){.info = info()}; }
#else
#define ENTRY(name) \
    SCOREP_METRIC_PLUGIN_ENTRY(new##name) { return info(); }
#endif
#define ENTRIES(kind) ENTRY(kind##0) ENTRY(kind##1) ENTRY(kind##2) ENTRY(kind##3)
ENTRIES(0) ENTRIES(1) ENTRIES(2) ENTRIES(3)

#else
static void *keep_pushing(void *argument) {
    Counter *counter = argument;
    for (uint64_t value = 1; value <= PUSHES; value++) {
        int32_t status = counter->push(counter->cookie, (Sample){now(), value});
        CHECK(status == VT_PLUGIN_CNTR_CALLBACK_OK || status == VT_PLUGIN_CNTR_CALLBACK_BUFFER_FULL);
        counter->count += status == VT_PLUGIN_CNTR_CALLBACK_OK;
    }
    return NULL;
}

static int32_t set_callback(void *cookie, int32_t id, int32_t (*push)(void *, Sample)) {
    counters[id].cookie = cookie;
    counters[id].push = push;
    return 0;
}

static int32_t enable(int32_t id) {
    Counter *counter = &counters[id];
    CHECK(counter->is_enabled++ == 0);
    return counter->push ? pthread_create(&counter->pusher, NULL, keep_pushing, counter) : 0;
}

static int32_t disable(int32_t id) {
    CHECK(counters[id].is_enabled-- == 1);
    return counters[id].push ? pthread_join(counters[id].pusher, NULL) : 0;
}

static int32_t is_own_thread(void) { return getenv("KNOWN_OWNS_THREADS") && gettid() != getpid(); }

Info get_info(void) {
    identify();
    return (Info){.vt_plugin_cntr_version = VT_PLUGIN_CNTR_VERSION,
                  .init = init,
                  .get_event_info = describe,
                  .add_counter = add_counter,
                  .enable_counter = enable,
                  .disable_counter = disable,
                  .is_thread_registered = is_own_thread,
                  .run_per = scope,
                  .synch = kind,
                  .get_current_value = current,
                  .set_pform_wtime_function = set_clock,
                  .get_all_values = list,
                  .set_callback_function = set_callback,
                  .finalize = finalize};
}
#endif
