/* The counter plugin interface of VampirTrace, version 2, as Skewline implements it.
 * MIT OR Apache-2.0. */
#ifndef SKEWLINE_VT_PLUGIN_CNTR_H
#define SKEWLINE_VT_PLUGIN_CNTR_H

#include <inttypes.h>

#define VT_PLUGIN_CNTR_VERSION 2

/* A metric's properties: a mode, the time that a value stands for, and the type of its 64 bits. */
#define VT_PLUGIN_CNTR_ACC (1 << 0)
#define VT_PLUGIN_CNTR_ABS (1 << 1)
#define VT_PLUGIN_CNTR_START (1 << 2)
#define VT_PLUGIN_CNTR_POINT (1 << 3)
#define VT_PLUGIN_CNTR_LAST (1 << 4)
#define VT_PLUGIN_CNTR_NEXT (1 << 5)
#define VT_PLUGIN_CNTR_SIGNED (1 << 6)
#define VT_PLUGIN_CNTR_UNSIGNED (1 << 7)
#define VT_PLUGIN_CNTR_FLOAT (1 << 8) /* In the low half. */
#define VT_PLUGIN_CNTR_DOUBLE (1 << 9)

enum vt_plugin_cntr_synch {
    VT_PLUGIN_CNTR_SYNCH,              /* get_current_value, at each event */
    VT_PLUGIN_CNTR_ASYNCH_EVENT,       /* get_all_values, at each event */
    VT_PLUGIN_CNTR_ASYNCH_POST_MORTEM, /* get_all_values, at the end */
    VT_PLUGIN_CNTR_ASYNCH_CALLBACK     /* set_callback_function */
};

enum vt_plugin_cntr_per {
    VT_PLUGIN_CNTR_PER_THREAD,
    VT_PLUGIN_CNTR_PER_PROCESS,
    VT_PLUGIN_CNTR_PER_HOST,
    VT_PLUGIN_CNTR_ONCE
};

/* What the callback returns. */
enum vt_plugin_callback_return {
    VT_PLUGIN_CNTR_CALLBACK_OK,
    VT_PLUGIN_CNTR_CALLBACK_BUFFER_FULL,
    VT_PLUGIN_CNTR_CALLBACK_TRACE_OFF_PERMANENT
};

typedef struct vt_plugin_cntr_metric_info_struct {
    char *name;
    char *unit; /* May be null. */
    uint32_t cntr_property;
} vt_plugin_cntr_metric_info;

typedef struct vt_plugin_cntr_timevalue_struct {
    uint64_t timestamp; /* From the clock that the plugin was given. 0 leaves the value out. */
    uint64_t value;
} vt_plugin_cntr_timevalue;

/* What a plugin does not use must be zero. */
typedef struct vt_plugin_cntr_info_struct {
    uint32_t vt_plugin_cntr_version;
    /* Returns 0 on success. */
    int32_t (*init)(void);
    /* The metrics that a request stands for, in an array from malloc that ends with a null name. */
    vt_plugin_cntr_metric_info *(*get_event_info)(char *request);
    /* Runs in each thread that measures, and returns an id, or a negative number on failure. */
    int32_t (*add_counter)(char *name);
    int32_t (*enable_counter)(int32_t id);
    int32_t (*disable_counter)(int32_t id);
    /* Not 0 in a thread of the plugin's own. */
    int32_t (*is_thread_registered)(void);
    int32_t run_per;
    int32_t synch;
    uint64_t (*get_current_value)(int32_t id);
    /* Runs before init. */
    void (*set_pform_wtime_function)(uint64_t (*clock)(void));
    /* Returns the number of values that are new since the last call. The list stays the plugin's. */
    uint64_t (*get_all_values)(int32_t id, vt_plugin_cntr_timevalue **list);
    /* Returns 0 on success. From then on any thread may call push(cookie, value). */
    int32_t (*set_callback_function)(void *cookie, int32_t id,
                                     int32_t (*push)(void *, vt_plugin_cntr_timevalue));
    void (*finalize)(void);
    uint64_t reserved[100];
} vt_plugin_cntr_info;

#ifdef __cplusplus
extern "C"
#endif
vt_plugin_cntr_info get_info(void);

#endif
