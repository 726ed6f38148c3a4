/* VampirTrace's macros for regions, counters, markers and control, on Skewline's annotations.
 *
 * As there, they do something only if VTRACE is defined, and VTRACE_NO_REGION, VTRACE_NO_COUNT,
 * VTRACE_NO_MARKER, VTRACE_NO_COMMENT and VTRACE_NO_CONTROL each turn one family off.
 * MIT OR Apache-2.0. */
#ifndef SKEWLINE_VT_USER_H
#define SKEWLINE_VT_USER_H

#define VT_COUNT_DEFGROUP (-1)
#define VT_COUNT_TYPE_SIGNED 1
#define VT_COUNT_TYPE_UNSIGNED 2
#define VT_COUNT_TYPE_FLOAT 3
#define VT_COUNT_TYPE_DOUBLE 4

#define VT_MARKER_TYPE_ERROR 1
#define VT_MARKER_TYPE_WARNING 2
#define VT_MARKER_TYPE_HINT 3

#ifdef VTRACE
#include <skewline.h>

/* The id of a region, a group or a marker stands for its name. */
SKEWLINE_INLINE_ unsigned skewline_vt_id_(const char *name) {
    const struct skewline_table_ *table = skewline_runtime_();
    return table ? table->keep_text(name, skewline_length_(name)) : 0;
}

SKEWLINE_INLINE_ const char *skewline_vt_name_(unsigned id) {
    const struct skewline_table_ *table = skewline_runtime_();
    return table ? table->kept_text(id) : "";
}

SKEWLINE_INLINE_ unsigned skewline_vt_counter_(const char *name, const char *unit, int type,
                                               unsigned group) {
    unsigned flags = SKEWLINE_UNTIL_NEXT;
    if (type == VT_COUNT_TYPE_SIGNED) {
        flags |= SKEWLINE_INT64;
    } else if (type == VT_COUNT_TYPE_UNSIGNED) {
        flags |= SKEWLINE_UINT64;
    }
    /* This is how VampirTrace says that there is no unit. */
    if (unit && unit[0] == '#' && !unit[1]) {
        unit = "";
    }
    return skewline_define_counter(name, unit, skewline_vt_name_(group), flags);
}

SKEWLINE_INLINE_ void skewline_vt_pause_(int is_paused) {
    SKEWLINE_CALL_(set_thread_paused(is_paused));
}

SKEWLINE_INLINE_ int skewline_vt_is_on_(void) {
    const struct skewline_table_ *table = skewline_runtime_();
    return !table || !table->is_paused();
}
#endif

#if defined(VTRACE) && !defined(VTRACE_NO_REGION)
#define VT_USER_START(name) skewline_begin(name)
#define VT_USER_END(name) skewline_end(name)
#define VT_USER_DEF(name, group, file, line) \
    ((void)(group), (void)(file), (void)(line), skewline_vt_id_(name))
#define VT_USER_START2(id) skewline_begin(skewline_vt_name_(id))
#define VT_USER_END2(id) skewline_end(skewline_vt_name_(id))
#ifdef __cplusplus
SKEWLINE_INLINE_ const char *skewline_vt_name_(const char *name) { return name; }
#define VT_TRACER(name_or_id) const skewline::Region vt_tracer_(skewline_vt_name_(name_or_id));
#endif
#else
#define VT_USER_START(name)
#define VT_USER_END(name)
#define VT_USER_DEF(name, group, file, line) 0
#define VT_USER_START2(id)
#define VT_USER_END2(id)
#define VT_TRACER(name_or_id)
#endif

#if defined(VTRACE) && !defined(VTRACE_NO_COUNT)
#define VT_COUNT_GROUP_DEF(name) skewline_vt_id_(name)
#define VT_COUNT_DEF(name, unit, type, group) \
    skewline_vt_counter_(name, unit, type, (unsigned)(group))
#define VT_COUNT_SIGNED_VAL(id, value) skewline_record_int64(id, value)
#define VT_COUNT_UNSIGNED_VAL(id, value) skewline_record_uint64(id, value)
#define VT_COUNT_FLOAT_VAL(id, value) skewline_record_double(id, (double)(float)(value))
#define VT_COUNT_DOUBLE_VAL(id, value) skewline_record_double(id, value)
#else
#define VT_COUNT_GROUP_DEF(name) 0
#define VT_COUNT_DEF(name, unit, type, group) 0
#define VT_COUNT_SIGNED_VAL(id, value)
#define VT_COUNT_UNSIGNED_VAL(id, value)
#define VT_COUNT_FLOAT_VAL(id, value)
#define VT_COUNT_DOUBLE_VAL(id, value)
#endif

/* A marker has the name of its definition; its type and text are not kept. */
#if defined(VTRACE) && !defined(VTRACE_NO_MARKER)
#define VT_MARKER_DEF(name, type) ((void)(type), skewline_vt_id_(name))
#define VT_MARKER(id, text) ((void)(text), skewline_mark(skewline_vt_name_(id)))
#else
#define VT_MARKER_DEF(name, type) 0
#define VT_MARKER(id, text)
#endif

#if defined(VTRACE) && !defined(VTRACE_NO_COMMENT)
#define VT_COMMENT_DEF(text) skewline_mark(text)
#define VT_COMMENT(text) skewline_mark(text)
#else
#define VT_COMMENT_DEF(text)
#define VT_COMMENT(text)
#endif

/* Unlike skewline_pause, VT_OFF holds for the calling thread only. */
#if defined(VTRACE) && !defined(VTRACE_NO_CONTROL)
#define VT_OFF() skewline_vt_pause_(1)
#define VT_ON() skewline_vt_pause_(0)
#define VT_IS_ON() skewline_vt_is_on_()
#else
#define VT_OFF()
#define VT_ON()
#define VT_IS_ON() 1
#endif

/* Skewline needs none of these, and never takes events back. */
#define VT_BUFFER_FLUSH() ((void)0)
#define VT_TIMESYNC() ((void)0)
#define VT_UPDATE_COUNTER() ((void)0)
#define VT_SET_REWIND_MARK() ((void)0)
#define VT_REWIND() ((void)0)

#endif
