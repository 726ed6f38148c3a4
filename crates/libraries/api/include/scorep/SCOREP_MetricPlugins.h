/* The metric plugin interface of Score-P, version 1, as Skewline implements it. MIT OR Apache-2.0. */
#ifndef SKEWLINE_SCOREP_METRIC_PLUGINS_H
#define SKEWLINE_SCOREP_METRIC_PLUGINS_H

#include <scorep/SCOREP_MetricTypes.h>
#include <stdbool.h>

#define SCOREP_METRIC_PLUGIN_VERSION 1

/* Starts the definition of the entry point of libNAME.so. */
#ifdef __cplusplus
#define SCOREP_METRIC_PLUGIN_ENTRY(name) \
    extern "C" SCOREP_Metric_Plugin_Info SCOREP_MetricPlugin_##name##_get_info(void)
#else
#define SCOREP_METRIC_PLUGIN_ENTRY(name) \
    SCOREP_Metric_Plugin_Info SCOREP_MetricPlugin_##name##_get_info(void)
#endif

typedef struct SCOREP_Metric_Plugin_MetricProperties {
    char *name;
    char *description;
    SCOREP_MetricMode mode;
    SCOREP_MetricValueType value_type;
    /* A value is in units of base to the exponent. */
    SCOREP_MetricBase base;
    int64_t exponent;
    char *unit;
} SCOREP_Metric_Plugin_MetricProperties;

/* What a plugin does not use must be zero. */
typedef struct SCOREP_Metric_Plugin_Info {
    uint32_t plugin_version;
    SCOREP_MetricPer run_per;
    SCOREP_MetricSynchronicity sync;
    /* The least time between two reads at events, in the clock's ticks. */
    uint64_t delta_t;
    /* Returns 0 on success. */
    int32_t (*initialize)(void);
    void (*finalize)(void);
    /* The metrics that a request stands for, in an array from malloc that ends with a null name. */
    SCOREP_Metric_Plugin_MetricProperties *(*get_event_info)(char *request);
    /* Runs in each thread that measures, and returns an id, or a negative number on failure. */
    int32_t (*add_counter)(char *name);
    uint64_t (*get_current_value)(int32_t id);
    /* Returns whether it has stored a value. */
    bool (*get_optional_value)(int32_t id, uint64_t *value);
    /* Runs before initialize. */
    void (*set_clock_function)(uint64_t (*clock)(void));
    /* Returns the number of new values. The list must come from malloc, and the caller frees it. */
    uint64_t (*get_all_values)(int32_t id, SCOREP_MetricTimeValuePair **list);
    /* Runs once the first thread's counters are added, and again before the last lists are taken. */
    void (*synchronize)(bool is_responsible, SCOREP_MetricSynchronizationMode moment);
    uint64_t reserved[92];
} SCOREP_Metric_Plugin_Info;

#endif
