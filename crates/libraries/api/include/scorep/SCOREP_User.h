/* Score-P's user macros for regions, metrics, parameters and control, on Skewline's annotations.
 *
 * As there, they do something only if SCOREP_USER_ENABLE is defined, and those that are statements
 * bring their own semicolon. MIT OR Apache-2.0. */
#ifndef SKEWLINE_SCOREP_USER_H
#define SKEWLINE_SCOREP_USER_H

#include <stdint.h>

/* A handle is the runtime's copy of the region's name. */
typedef const struct SCOREP_User_Region *SCOREP_User_RegionHandle;
typedef uint32_t SCOREP_User_RegionType;
typedef uint32_t SCOREP_User_MetricType;
typedef uint32_t SCOREP_SamplingSetHandle;

#define SCOREP_USER_INVALID_REGION 0
#define SCOREP_INVALID_SAMPLING_SET 0

#define SCOREP_USER_REGION_TYPE_COMMON 0
#define SCOREP_USER_REGION_TYPE_FUNCTION 1
#define SCOREP_USER_REGION_TYPE_LOOP 2
#define SCOREP_USER_REGION_TYPE_DYNAMIC 4
#define SCOREP_USER_REGION_TYPE_PHASE 8

#define SCOREP_USER_METRIC_TYPE_INT64 0
#define SCOREP_USER_METRIC_TYPE_UINT64 1
#define SCOREP_USER_METRIC_TYPE_DOUBLE 2
#define SCOREP_USER_METRIC_CONTEXT_GLOBAL 0
#define SCOREP_USER_METRIC_CONTEXT_CALLPATH 1

#ifdef SCOREP_USER_ENABLE
#include <skewline.h>

/* A handle keeps the first name that it is given. */
SKEWLINE_INLINE_ void skewline_scorep_init_(SCOREP_User_RegionHandle *handle, const char *name) {
    const struct skewline_table_ *table = skewline_runtime_();
    if (table && !__atomic_load_n(handle, __ATOMIC_ACQUIRE)) {
        const void *kept = table->kept_text(table->keep_text(name, skewline_length_(name)));
        __atomic_store_n(handle, (SCOREP_User_RegionHandle)kept, __ATOMIC_RELEASE);
    }
}

SKEWLINE_INLINE_ const char *skewline_scorep_name_(SCOREP_User_RegionHandle handle) {
    return (const char *)(const void *)handle;
}

SKEWLINE_INLINE_ void skewline_scorep_metric_(SCOREP_SamplingSetHandle *handle, const char *name,
                                              const char *unit, SCOREP_User_MetricType type) {
    unsigned flags = SKEWLINE_DOUBLE;
    if (type == SCOREP_USER_METRIC_TYPE_INT64) {
        flags = SKEWLINE_INT64;
    } else if (type == SCOREP_USER_METRIC_TYPE_UINT64) {
        flags = SKEWLINE_UINT64;
    }
    if (skewline_runtime_() && !__atomic_load_n(handle, __ATOMIC_RELAXED)) {
        __atomic_store_n(handle, skewline_define_counter(name, unit, "", flags), __ATOMIC_RELAXED);
    }
}

SKEWLINE_INLINE_ int skewline_scorep_is_recording_(void) {
    const struct skewline_table_ *table = skewline_runtime_();
    return !table || !table->is_paused();
}

#ifndef SCOREP_USER_FUNCTION_NAME
#define SCOREP_USER_FUNCTION_NAME __func__
#endif

#define SCOREP_USER_REGION_DEFINE(handle) static SCOREP_User_RegionHandle handle = 0;
#define SCOREP_USER_GLOBAL_REGION_DEFINE(handle) SCOREP_User_RegionHandle handle = 0;
#define SCOREP_USER_GLOBAL_REGION_EXTERNAL(handle) extern SCOREP_User_RegionHandle handle;
#define SCOREP_USER_REGION_INIT(handle, name, type) \
    ((void)(type), skewline_scorep_init_(&(handle), name));
#define SCOREP_USER_REGION_ENTER(handle) skewline_begin(skewline_scorep_name_(handle));
#define SCOREP_USER_REGION_BEGIN(handle, name, type)       \
    ((void)(type), skewline_scorep_init_(&(handle), name), \
     skewline_begin(skewline_scorep_name_(handle)));
#define SCOREP_USER_REGION_END(handle) skewline_end(skewline_scorep_name_(handle));
#define SCOREP_USER_REGION_BY_NAME_BEGIN(name, type) ((void)(type), skewline_begin(name));
#define SCOREP_USER_REGION_BY_NAME_END(name) skewline_end(name);
#define SCOREP_USER_FUNC_BEGIN() skewline_begin(SCOREP_USER_FUNCTION_NAME);
#define SCOREP_USER_FUNC_END() skewline_end(SCOREP_USER_FUNCTION_NAME);

#ifdef __cplusplus
#define SKEWLINE_SCOREP_GUARD_(name, type, line)                          \
    SCOREP_USER_REGION_DEFINE(skewline_scorep_handle_##line)              \
    SCOREP_USER_REGION_INIT(skewline_scorep_handle_##line, name, type)    \
    const skewline::Region skewline_scorep_region_##line(                 \
        skewline_scorep_name_(skewline_scorep_handle_##line));
#define SKEWLINE_SCOREP_GUARD_AT_(name, type, line) SKEWLINE_SCOREP_GUARD_(name, type, line)
#define SCOREP_USER_REGION(name, type) SKEWLINE_SCOREP_GUARD_AT_(name, type, __LINE__)
#endif

#define SCOREP_USER_METRIC_LOCAL(handle) static SCOREP_SamplingSetHandle handle = 0;
#define SCOREP_USER_METRIC_GLOBAL(handle) SCOREP_SamplingSetHandle handle = 0;
#define SCOREP_USER_METRIC_EXTERNAL(handle) extern SCOREP_SamplingSetHandle handle;
#define SCOREP_USER_METRIC_INIT(handle, name, unit, type, context) \
    ((void)(context), skewline_scorep_metric_(&(handle), name, unit, type));
#define SCOREP_USER_METRIC_INT64(handle, value) skewline_record_int64(handle, value);
#define SCOREP_USER_METRIC_UINT64(handle, value) skewline_record_uint64(handle, value);
#define SCOREP_USER_METRIC_DOUBLE(handle, value) skewline_record_double(handle, value);

/* A number becomes a value of the counter with the parameter's name, and a text becomes a marker. */
#define SKEWLINE_SCOREP_PARAMETER_(name, type, value)                            \
    {                                                                            \
        SCOREP_USER_METRIC_LOCAL(skewline_scorep_parameter_)                     \
        skewline_scorep_metric_(&skewline_scorep_parameter_, name, "",           \
                                SCOREP_USER_METRIC_TYPE_##type);                 \
        SCOREP_USER_METRIC_##type(skewline_scorep_parameter_, value)             \
    }
#define SCOREP_USER_PARAMETER_INT64(name, value) SKEWLINE_SCOREP_PARAMETER_(name, INT64, value)
#define SCOREP_USER_PARAMETER_UINT64(name, value) SKEWLINE_SCOREP_PARAMETER_(name, UINT64, value)
#define SCOREP_USER_PARAMETER_STRING(name, value) ((void)(name), skewline_mark(value));

#define SCOREP_RECORDING_OFF() skewline_pause();
#define SCOREP_RECORDING_ON() skewline_resume();
#define SCOREP_RECORDING_ENABLED() skewline_scorep_is_recording_()

#else

#define SCOREP_USER_REGION_DEFINE(handle)
#define SCOREP_USER_GLOBAL_REGION_DEFINE(handle)
#define SCOREP_USER_GLOBAL_REGION_EXTERNAL(handle)
#define SCOREP_USER_REGION_INIT(handle, name, type)
#define SCOREP_USER_REGION_ENTER(handle)
#define SCOREP_USER_REGION_BEGIN(handle, name, type)
#define SCOREP_USER_REGION_END(handle)
#define SCOREP_USER_REGION_BY_NAME_BEGIN(name, type)
#define SCOREP_USER_REGION_BY_NAME_END(name)
#define SCOREP_USER_FUNC_BEGIN()
#define SCOREP_USER_FUNC_END()
#define SCOREP_USER_REGION(name, type)
#define SCOREP_USER_METRIC_LOCAL(handle)
#define SCOREP_USER_METRIC_GLOBAL(handle)
#define SCOREP_USER_METRIC_EXTERNAL(handle)
#define SCOREP_USER_METRIC_INIT(handle, name, unit, type, context)
#define SCOREP_USER_METRIC_INT64(handle, value)
#define SCOREP_USER_METRIC_UINT64(handle, value)
#define SCOREP_USER_METRIC_DOUBLE(handle, value)
#define SCOREP_USER_PARAMETER_INT64(name, value)
#define SCOREP_USER_PARAMETER_UINT64(name, value)
#define SCOREP_USER_PARAMETER_STRING(name, value)
#define SCOREP_RECORDING_OFF()
#define SCOREP_RECORDING_ON()
#define SCOREP_RECORDING_ENABLED() 0

#endif

/* A phase is a region like any other. Skewline never takes events back. */
#define SCOREP_USER_OA_PHASE_BEGIN(handle, name, type) SCOREP_USER_REGION_BEGIN(handle, name, type)
#define SCOREP_USER_OA_PHASE_END(handle) SCOREP_USER_REGION_END(handle)
#define SCOREP_USER_FUNC_DEFINE()
#define SCOREP_USER_REWIND_DEFINE(handle)
#define SCOREP_USER_REWIND_POINT(handle, name)
#define SCOREP_USER_REWIND_CHECK(handle, value)

#endif
