/* The runtime's half of OpenACC's profiling interface, for an OpenACC runtime to link.
 *
 * The library defines acc_prof_register, acc_prof_unregister and acc_prof_lookup. The runtime supplies
 * acc_prof.h, in the layout of version 201711 with a 32-bit acc_device_t. Every function may be called
 * from any thread and from a callback. */
#ifndef SKEWLINE_ACC_H
#define SKEWLINE_ACC_H

#include <acc_prof.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the events of one construct or call share. The runtime fills in what it knows. */
typedef struct skewline_acc_scope {
    acc_prof_info info;
    acc_api_info api;
    acc_construct_t construct;
} skewline_acc_scope;

/* For the two functions below only. */
extern unsigned skewline_acc_references;
skewline_acc_scope *skewline_acc_open(skewline_acc_scope *own, acc_construct_t construct);
void skewline_acc_close(skewline_acc_scope *own);

/* Starts a construct or call, and returns the scope for its events: that of the construct around it in
 * this thread, or else `own`, set to the defaults. Null if no callback is registered, which costs one
 * test, or if callbacks are off globally or for the thread. */
static inline skewline_acc_scope *skewline_acc_begin(skewline_acc_scope *own, acc_construct_t construct) {
    if (__builtin_expect(!__atomic_load_n(&skewline_acc_references, __ATOMIC_RELAXED), 1))
        return 0;
    return skewline_acc_open(own, construct);
}

/* Ends it. `scope` is what skewline_acc_begin returned for `own`. */
static inline void skewline_acc_end(skewline_acc_scope *own, const skewline_acc_scope *scope) {
    if (scope == own)
        skewline_acc_close(own);
}

/* Sets `details` to the defaults of an event in `scope`, with the valid_bytes of its kind. */
void skewline_acc_prepare(const skewline_acc_scope *scope, acc_event_t event, acc_event_info *details);

/* Calls the callbacks of `event`. Give an end the `details` of its start, so that tool_info is kept. */
void skewline_acc_dispatch(skewline_acc_scope *scope, acc_event_t event, acc_event_info *details);

/* Makes acc_prof_lookup answer `name`, which is copied, with `function`. Returns 0, or -1 if the name
 * is null or has more than 126 bytes, or memory is short. */
int skewline_acc_offer(const char *name, acc_query_fn function);

/* Loads each library of a ;-separated list, such as getenv("ACC_PROFLIB"), and calls its
 * acc_register_library. Returns how many failed, and tells `complain` of each. Both may be null. */
int skewline_acc_load(const char *libraries, void (*complain)(const char *library, const char *reason));

#ifdef __cplusplus
}
#endif

#endif
