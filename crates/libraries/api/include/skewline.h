/* Regions, markers and counters for C and C++ programs that Skewline measures.
 *
 * Outside `skewline run` every call does nothing, for the price of a load and a branch. There is no
 * library to link: the first call in a module looks for the runtime with dlsym, so it should not be
 * made in a signal handler. Texts are read only during a call, and a null one is empty.
 *
 * Names that end in an underscore are not part of the interface. MIT OR Apache-2.0. */
#ifndef SKEWLINE_H
#define SKEWLINE_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* No function here may show up as a call under -finstrument-functions. */
#define SKEWLINE_QUIET_ __attribute__((__always_inline__, __no_instrument_function__))
#define SKEWLINE_INLINE_ static __inline__ __attribute__((__unused__)) SKEWLINE_QUIET_

#ifdef __cplusplus
extern "C" {
#endif

/* A counter's flags are one from each group, joined by |. The first of each is the default. */
enum {
    SKEWLINE_DOUBLE = 0,
    SKEWLINE_INT64 = 1,
    SKEWLINE_UINT64 = 2,

    SKEWLINE_ABSOLUTE = 0,    /* A level, such as a temperature. */
    SKEWLINE_ACCUMULATED = 4, /* An amount, such as bytes written. Reports give its total. */

    SKEWLINE_POINT = 0, /* The time that a value stands for. */
    SKEWLINE_FROM_START = 16,
    SKEWLINE_SINCE_LAST = 32,
    SKEWLINE_UNTIL_NEXT = 48
};

typedef uint32_t skewline_counter;

struct skewline_table_ {
    void (*begin)(const char *, size_t);
    void (*end)(const char *, size_t);
    void (*mark)(const char *, size_t);
    void (*name_thread)(const char *, size_t);
    void (*set_paused)(int);
    uint32_t (*counter)(const char *, size_t, const char *, size_t, const char *, size_t, uint32_t);
    void (*record)(uint32_t, uint32_t, uint64_t);
    void (*set_thread_paused)(int);
    int (*is_paused)(void);
    uint32_t (*keep_text)(const char *, size_t);
    const char *(*kept_text)(uint32_t);
};

/* One for each module: the table's address, 0 without a runtime, or 1 until that is known. */
extern __attribute__((__weak__, __visibility__("hidden"))) uintptr_t skewline_state_1_;
uintptr_t skewline_state_1_ = 1;

static __attribute__((__cold__, __noinline__, __no_instrument_function__, __unused__)) uintptr_t
skewline_look_up_(void) {
    int saved_errno = errno;
    uintptr_t table = (uintptr_t)dlsym(NULL, "skewline_api_1");
    if (!table) {
        (void)dlerror();
    }
    __atomic_store_n(&skewline_state_1_, table, __ATOMIC_RELAXED);
    errno = saved_errno;
    return table;
}

SKEWLINE_INLINE_ const struct skewline_table_ *skewline_runtime_(void) {
    uintptr_t table = __atomic_load_n(&skewline_state_1_, __ATOMIC_RELAXED);
    if (__builtin_expect(!table, 1)) {
        return NULL;
    }
    return (const struct skewline_table_ *)(table == 1 ? skewline_look_up_() : table);
}

SKEWLINE_INLINE_ size_t skewline_length_(const char *text) {
    return text ? __builtin_strlen(text) : 0;
}

#define SKEWLINE_CALL_(call)                                        \
    do {                                                            \
        const struct skewline_table_ *table_ = skewline_runtime_(); \
        if (table_) {                                               \
            table_->call;                                           \
        }                                                           \
    } while (0)

/* A region of the calling thread. Regions with the same name are the same. */
SKEWLINE_INLINE_ void skewline_begin(const char *name) {
    SKEWLINE_CALL_(begin(name, skewline_length_(name)));
}

SKEWLINE_INLINE_ void skewline_end(const char *name) {
    SKEWLINE_CALL_(end(name, skewline_length_(name)));
}

/* Records that the calling thread has reached a point. */
SKEWLINE_INLINE_ void skewline_mark(const char *name) {
    SKEWLINE_CALL_(mark(name, skewline_length_(name)));
}

/* Names the calling thread in reports. The kernel's name for it stays. */
SKEWLINE_INLINE_ void skewline_name_thread(const char *name) {
    SKEWLINE_CALL_(name_thread(name, skewline_length_(name)));
}

/* Stops recording calls, regions, markers, counter values and stacks, in all threads of the process.
 * MPI calls are still recorded. Pauses do not nest. */
SKEWLINE_INLINE_ void skewline_pause(void) { SKEWLINE_CALL_(set_paused(1)); }

SKEWLINE_INLINE_ void skewline_resume(void) { SKEWLINE_CALL_(set_paused(0)); }

/* Defining a counter again gives the same one. Each thread has its own values of it. */
SKEWLINE_INLINE_ skewline_counter skewline_define_counter(const char *name, const char *unit,
                                                          const char *group, unsigned flags) {
    const struct skewline_table_ *table = skewline_runtime_();
    return table ? table->counter(name, skewline_length_(name), unit, skewline_length_(unit), group,
                                  skewline_length_(group), flags)
                 : 0;
}

/* The counter has this value now. One of another type than the counter's is converted. */
SKEWLINE_INLINE_ void skewline_record_double(skewline_counter counter, double value) {
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    SKEWLINE_CALL_(record(counter, SKEWLINE_DOUBLE, bits));
}

SKEWLINE_INLINE_ void skewline_record_int64(skewline_counter counter, int64_t value) {
    SKEWLINE_CALL_(record(counter, SKEWLINE_INT64, (uint64_t)value));
}

SKEWLINE_INLINE_ void skewline_record_uint64(skewline_counter counter, uint64_t value) {
    SKEWLINE_CALL_(record(counter, SKEWLINE_UINT64, value));
}

#ifdef __cplusplus
}

namespace skewline {

/* A region that lasts as long as this object. So must its name. */
class Region {
public:
    SKEWLINE_QUIET_ explicit Region(const char *name) : name_(name) { skewline_begin(name); }
    SKEWLINE_QUIET_ ~Region() { skewline_end(name_); }

private:
    Region(const Region &);
    Region &operator=(const Region &);

    const char *name_;
};

}  /* namespace skewline */
#endif

#endif
