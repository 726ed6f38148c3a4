// A counter plugin that reads a number from a file in sysfs or procfs, ten times a second on each
// host. It pushes its values from a thread of its own, so it works with any program, and what it has
// read survives a kill. MIT OR Apache-2.0.
//
// A metric is PATH[,after=TEXT][,unit=UNIT][,accumulated]. Its value is the first number in the file,
// or the first that follows TEXT. An accumulated one counts from its first reading.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <ctype.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <vt_plugin_cntr.h>

enum { MAX_METRICS = 64, MAX_FILE_BYTES = 65536, PERIOD_NS = 100000000, SECOND_NS = 1000000000 };

typedef int32_t (*Push)(void *, vt_plugin_cntr_timevalue);

typedef struct {
    char *name;
    const char *path;
    const char *after;
    double origin;
    void *cookie;
    Push push;
    bool is_accumulated;
    bool is_enabled;
} Metric;

static Metric metrics[MAX_METRICS];
static int metric_count;
static uint64_t (*now)(void);
static locale_t plain_numbers;

// Guards the metrics and `is_over` once the reader runs.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ending = PTHREAD_COND_INITIALIZER;
static bool is_over;
static pthread_t reader;

// The file is opened each time, since the program may close a descriptor that it does not know.
static bool read_number(const Metric *metric, double *value) {
    static char text[MAX_FILE_BYTES];
    int file = open(metric->path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    size_t length = 0;
    ssize_t more = 0;
    while ((more = read(file, text + length, sizeof text - 1 - length)) > 0) {
        length += (size_t)more;
    }
    close(file);
    text[length] = '\0';
    const char *start = strstr(text, metric->after);
    if (start == NULL) {
        return false;
    }
    start += strlen(metric->after);
    while (*start != '\0' && !isdigit((unsigned char)start[*start == '-'])) {
        start++;
    }
    *value = strtod_l(start, NULL, plain_numbers);
    return *start != '\0';
}

static void push_value(const Metric *metric) {
    double value = 0;
    if (metric->is_enabled && read_number(metric, &value)) {
        vt_plugin_cntr_timevalue sample = {.timestamp = now()};
        value -= metric->origin;
        memcpy(&sample.value, &value, sizeof value);
        metric->push(metric->cookie, sample);
    }
}

static void *keep_reading(void *unused) {
    pthread_mutex_lock(&lock);
    while (!is_over) {
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec += (next.tv_nsec + PERIOD_NS) / SECOND_NS;
        next.tv_nsec = (next.tv_nsec + PERIOD_NS) % SECOND_NS;
        pthread_cond_clockwait(&ending, &lock, CLOCK_MONOTONIC, &next);
        for (int id = 0; id < metric_count; id++) {
            push_value(&metrics[id]);
        }
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static void set_clock(uint64_t (*clock)(void)) { now = clock; }

static int32_t init(void) {
    plain_numbers = newlocale(LC_NUMERIC_MASK, "C", NULL);
    return plain_numbers == NULL ? -1 : pthread_create(&reader, NULL, keep_reading, NULL);
}

// The metric keeps pointers into `words`. False if an option is unknown.
static bool parse(char *words, Metric *metric, const char **unit) {
    metric->path = strsep(&words, ",");
    for (const char *option = strsep(&words, ","); option != NULL; option = strsep(&words, ",")) {
        if (strncmp(option, "after=", 6) == 0) {
            metric->after = option + 6;
        } else if (strncmp(option, "unit=", 5) == 0) {
            *unit = option + 5;
        } else if (strcmp(option, "accumulated") == 0) {
            metric->is_accumulated = true;
        } else {
            return false;
        }
    }
    return true;
}

// A file without such a number is no metric, which the host reports.
static vt_plugin_cntr_metric_info *get_event_info(char *request) {
    Metric metric = {.after = ""};
    const char *unit = "#";
    double first = 0;
    char *words = strdup(request);
    vt_plugin_cntr_metric_info *all = calloc(2, sizeof *all);
    pthread_mutex_lock(&lock);
    if (words != NULL && all != NULL && metric_count < MAX_METRICS && parse(words, &metric, &unit) &&
        read_number(&metric, &first) &&
        asprintf(&metric.name, "%s%s%s", metric.path, *metric.after ? " " : "", metric.after) > 0) {
        metric.origin = metric.is_accumulated ? first : 0;
        metrics[metric_count++] = metric;
        all->name = strdup(metric.name);
        all->unit = strdup(unit);
        all->cntr_property = VT_PLUGIN_CNTR_DOUBLE |
                             (metric.is_accumulated ? VT_PLUGIN_CNTR_ACC | VT_PLUGIN_CNTR_START
                                                    : VT_PLUGIN_CNTR_ABS | VT_PLUGIN_CNTR_NEXT);
    } else {
        free(words);
    }
    pthread_mutex_unlock(&lock);
    return all;
}

// Two metrics may differ only in options that are not part of the name. They come in order.
static int32_t add_counter(char *name) {
    static int next_id;
    for (int id = next_id; id < metric_count; id++) {
        if (strcmp(metrics[id].name, name) == 0) {
            next_id = id + 1;
            return id;
        }
    }
    return -1;
}

static int32_t set_callback(void *cookie, int32_t id, Push push) {
    metrics[id].cookie = cookie;
    metrics[id].push = push;
    return 0;
}

static int32_t enable(int32_t id) {
    pthread_mutex_lock(&lock);
    metrics[id].is_enabled = true;
    push_value(&metrics[id]);
    pthread_mutex_unlock(&lock);
    return 0;
}

static int32_t disable(int32_t id) {
    pthread_mutex_lock(&lock);
    push_value(&metrics[id]);
    metrics[id].is_enabled = false;
    pthread_mutex_unlock(&lock);
    return 0;
}

static void finalize(void) {
    pthread_mutex_lock(&lock);
    is_over = true;
    pthread_cond_signal(&ending);
    pthread_mutex_unlock(&lock);
    pthread_join(reader, NULL);
}

vt_plugin_cntr_info get_info(void) {
    return (vt_plugin_cntr_info){
        .vt_plugin_cntr_version = VT_PLUGIN_CNTR_VERSION,
        .run_per = VT_PLUGIN_CNTR_PER_HOST,
        .synch = VT_PLUGIN_CNTR_ASYNCH_CALLBACK,
        .set_pform_wtime_function = set_clock,
        .init = init,
        .get_event_info = get_event_info,
        .add_counter = add_counter,
        .set_callback_function = set_callback,
        .enable_counter = enable,
        .disable_counter = disable,
        .finalize = finalize,
    };
}
