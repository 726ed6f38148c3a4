/* The types that Score-P's metric plugins use. MIT OR Apache-2.0. */
#ifndef SKEWLINE_SCOREP_METRIC_TYPES_H
#define SKEWLINE_SCOREP_METRIC_TYPES_H

#include <stdint.h>

typedef enum SCOREP_MetricValueType {
    SCOREP_METRIC_VALUE_INT64,
    SCOREP_METRIC_VALUE_UINT64,
    SCOREP_METRIC_VALUE_DOUBLE
} SCOREP_MetricValueType;

/* Whether values add up, and the time that each stands for. */
typedef enum SCOREP_MetricMode {
    SCOREP_METRIC_MODE_ACCUMULATED_START,
    SCOREP_METRIC_MODE_ACCUMULATED_POINT,
    SCOREP_METRIC_MODE_ACCUMULATED_LAST,
    SCOREP_METRIC_MODE_ACCUMULATED_NEXT,
    SCOREP_METRIC_MODE_ABSOLUTE_POINT,
    SCOREP_METRIC_MODE_ABSOLUTE_LAST,
    SCOREP_METRIC_MODE_ABSOLUTE_NEXT,
    SCOREP_METRIC_MODE_RELATIVE_POINT,
    SCOREP_METRIC_MODE_RELATIVE_LAST,
    SCOREP_METRIC_MODE_RELATIVE_NEXT
} SCOREP_MetricMode;

typedef enum SCOREP_MetricBase {
    SCOREP_METRIC_BASE_BINARY,
    SCOREP_METRIC_BASE_DECIMAL
} SCOREP_MetricBase;

typedef enum SCOREP_MetricPer {
    SCOREP_METRIC_PER_THREAD,
    SCOREP_METRIC_PER_PROCESS,
    SCOREP_METRIC_PER_HOST,
    SCOREP_METRIC_ONCE
} SCOREP_MetricPer;

typedef enum SCOREP_MetricSynchronicity {
    SCOREP_METRIC_STRICTLY_SYNC, /* get_current_value, at each event */
    SCOREP_METRIC_SYNC,          /* get_optional_value, at events */
    SCOREP_METRIC_ASYNC_EVENT,   /* get_all_values, at events */
    SCOREP_METRIC_ASYNC          /* get_all_values, at the end */
} SCOREP_MetricSynchronicity;

typedef enum SCOREP_MetricSynchronizationMode {
    SCOREP_METRIC_SYNCHRONIZATION_MODE_BEGIN,
    SCOREP_METRIC_SYNCHRONIZATION_MODE_BEGIN_MPP, /* Skewline never passes this. */
    SCOREP_METRIC_SYNCHRONIZATION_MODE_END
} SCOREP_MetricSynchronizationMode;

typedef struct SCOREP_MetricTimeValuePair {
    uint64_t timestamp; /* From the clock that the plugin was given. */
    uint64_t value;
} SCOREP_MetricTimeValuePair;

#endif
