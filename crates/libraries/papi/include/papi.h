/* PAPI 7.0's interface, as Skewline's libpapi implements it.
   A function that returns int gives PAPI_OK or a negative PAPI_E* code, unless it says otherwise. */
#ifndef SKEWLINE_PAPI_H
#define SKEWLINE_PAPI_H

/* Programs have come to rely on getting these from here. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papi_constants.h"

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
    ((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) (0xff & (version) >> 24)
#define PAPI_VERSION_MINOR(version) (0xff & (version) >> 16)
#define PAPI_VERSION_REVISION(version) (0xff & (version) >> 8)
#define PAPI_VERSION_INCREMENT(version) (0xff & (version))

#define IS_PRESET(code) ((int)((code) & PAPI_UE_MASK) == PAPI_PRESET_MASK)
#define IS_NATIVE(code) ((int)((code) & PAPI_UE_MASK) == PAPI_NATIVE_MASK)
#define IS_USER_DEFINED(code) ((int)((code) & PAPI_UE_MASK) == PAPI_UE_MASK)

/* The parts of a cache's `type`. */
#define PAPI_MH_CACHE_TYPE(type) (0xf & (type))
#define PAPI_MH_CACHE_WRITE_POLICY(type) (0xf0 & (type))
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) (0xf00 & (type))
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) (0xf0000 & (type))

/* Older spellings. */
#define long_long long long
#define u_long_long unsigned long long
#define PAPI_COMPONENT_INDEX PAPI_get_event_component
#define PAPI_descr_error PAPI_strerror

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef void *vptr_t;

/* The library. */

typedef int (*PAPI_debug_handler_t)(int code);

/* Takes PAPI_VER_CURRENT, and returns it on success. */
int PAPI_library_init(int version);
/* Returns the PAPI_*_INITED bits. */
int PAPI_is_initialized(void);
void PAPI_shutdown(void);
int PAPI_set_debug(int level);
char *PAPI_strerror(int code);
/* Prints the calling thread's last failure, with its reason. */
void PAPI_perror(const char *prefix);

/* Threads. */

typedef unsigned long PAPI_thread_id_t;

/* For PAPI_TLS_ALL_THREADS. `num` goes in as the room in the arrays, and comes out as their use. */
typedef struct {
    int num;
    PAPI_thread_id_t *id;
    void **data;
} PAPI_all_thr_spec_t;

int PAPI_thread_init(unsigned long (*identify)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
/* Also destroys the sets that the thread has created. */
int PAPI_unregister_thread(void);
int PAPI_list_threads(unsigned long *ids, int *count);
int PAPI_set_thr_specific(int slot, void *value);
int PAPI_get_thr_specific(int slot, void **value);
int PAPI_lock(int lock);
int PAPI_unlock(int lock);

/* Events. */

/* A preset has a `count` of terms, in `code` and `name`; it is 0 unless the preset opens here. */
typedef struct {
    unsigned event_code;
    char symbol[PAPI_HUGE_STR_LEN], short_descr[PAPI_MIN_STR_LEN], long_descr[PAPI_HUGE_STR_LEN];
    int component_index;
    char units[PAPI_MIN_STR_LEN];
    int location, data_type, value_type, timescope, update_type, update_freq;
    unsigned count, event_type;
    char derived[PAPI_MIN_STR_LEN], postfix[PAPI_2MAX_STR_LEN];
    unsigned code[PAPI_MAX_INFO_TERMS];
    char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN], note[PAPI_HUGE_STR_LEN];
} PAPI_event_info_t;

int PAPI_event_name_to_code(const char *name, int *code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int code, char *name);
int PAPI_get_event_info(int code, PAPI_event_info_t *info);
/* These two succeed only if the event really opens. */
int PAPI_query_event(int code);
int PAPI_query_named_event(const char *name);
int PAPI_enum_event(int *code, int step);
int PAPI_enum_cmp_event(int *code, int step, int component);

/* Event sets. The calls that take several events return how many succeeded, if only some did. */

int PAPI_create_eventset(int *set);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int *set);
int PAPI_add_event(int set, int code);
int PAPI_add_named_event(int set, const char *name);
int PAPI_add_events(int set, int *codes, int count);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char *name);
int PAPI_remove_events(int set, int *codes, int count);
int PAPI_list_events(int set, int *codes, int *count);
/* Returns the number. */
int PAPI_num_events(int set);
int PAPI_state(int set, int *state);

/* Counting. `values` has one element for each event of the set. */

int PAPI_start(int set);
int PAPI_read(int set, long long *values);
int PAPI_read_ts(int set, long long *values, long long *cycles);
int PAPI_accum(int set, long long *values);
int PAPI_write(int set, long long *values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long *values);

/* Overflow and histograms. A threshold of 0 turns them off. */

typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long vector, void *context);

/* An address falls into bucket (address - pr_off) * pr_scale / 131072. `pr_size` is in bytes. */
typedef struct {
    void *pr_base;
    unsigned pr_size;
    vptr_t pr_off;
    unsigned pr_scale;
} PAPI_sprofil_t;

int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long vector, int *indexes, int *count);
int PAPI_profil(void *buckets, unsigned bytes, vptr_t start, unsigned scale, int set, int code,
                int threshold, int flags);
int PAPI_sprofil(PAPI_sprofil_t *ranges, int count, int set, int code, int threshold, int flags);

/* Components. */

typedef struct {
    char name[PAPI_MAX_STR_LEN], short_name[PAPI_MIN_STR_LEN], description[PAPI_MAX_STR_LEN];
    char version[PAPI_MIN_STR_LEN], support_version[PAPI_MIN_STR_LEN];
    char kernel_version[PAPI_MIN_STR_LEN], disabled_reason[PAPI_HUGE_STR_LEN];
    int disabled, initialized, CmpIdx;
    int num_cntrs, num_mpx_cntrs, num_preset_events, num_native_events;
    int default_domain, available_domains, default_granularity, available_granularities;
    int hardware_intr_sig, component_type;
    char *pmu_names[PAPI_PMU_MAX];
    int reserved[8];
    unsigned hardware_intr : 1, precise_intr : 1, posix1b_timers : 1, kernel_profile : 1;
    unsigned kernel_multiplex : 1, fast_counter_read : 1, fast_real_timer : 1;
    unsigned fast_virtual_timer : 1, attach : 1, attach_must_ptrace : 1, cntr_umasks : 1;
    unsigned cpu : 1, inherit : 1, reserved_bits : 19;
} PAPI_component_info_t;

const PAPI_component_info_t *PAPI_get_component_info(int component);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char *name);
/* These return a number or an index. */
int PAPI_num_components(void);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);
int PAPI_get_component_index(const char *name);
int PAPI_get_event_component(int code);
int PAPI_get_eventset_component(int set);

/* The machine and the process. */

typedef struct { int type, num_entries, page_size, associativity; } PAPI_mh_tlb_info_t;
typedef struct { int type, size, line_size, num_lines, associativity; } PAPI_mh_cache_info_t;

typedef struct {
    PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
    PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct {
    int levels;
    PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

/* `ncpu` is per NUMA node, `threads` per core, and `cores` per socket. */
typedef struct {
    int ncpu, threads, cores, sockets, nnodes, totalcpus, vendor;
    char vendor_string[PAPI_MAX_STR_LEN];
    int model;
    char model_string[PAPI_MAX_STR_LEN];
    float revision;
    int cpuid_family, cpuid_model, cpuid_stepping, cpu_max_mhz, cpu_min_mhz;
    PAPI_mh_info_t mem_hierarchy;
    int virtualized;
    char virtual_vendor_string[PAPI_MAX_STR_LEN], virtual_vendor_version[PAPI_MAX_STR_LEN];
    float mhz;
    int clock_mhz, reserved[8];
} PAPI_hw_info_t;

typedef struct {
    char name[PAPI_HUGE_STR_LEN];
    vptr_t text_start, text_end, data_start, data_end, bss_start, bss_end;
} PAPI_address_map_t;

typedef struct {
    char fullname[PAPI_HUGE_STR_LEN];
    PAPI_address_map_t address_info;
} PAPI_exe_info_t;

typedef struct {
    PAPI_address_map_t *map;
    int count;
} PAPI_shlib_info_t;

/* `pagesize` is in bytes, and the others in KiB. */
typedef struct {
    long long peak, size, resident, high_water_mark, shared, text;
    long long library, heap, locked, stack, pagesize, pte;
} PAPI_dmem_info_t;

typedef int PAPI_dev_type_id_e, PAPI_dev_type_attr_e, PAPI_dev_attr_e;

const PAPI_hw_info_t *PAPI_get_hardware_info(void);
const PAPI_exe_info_t *PAPI_get_executable_info(void);
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t *info);
int PAPI_enum_dev_type(int kinds, void **handle);
int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value);
int PAPI_get_dev_attr(void *handle, int device, PAPI_dev_attr_e attribute, void *value);

/* Options. */

typedef struct { int level; PAPI_debug_handler_t handler; } PAPI_debug_option_t;
typedef struct { int eventset, inherit; } PAPI_inherit_option_t;
typedef struct { int def_cidx, eventset, domain; } PAPI_domain_option_t;
typedef struct { int def_cidx, eventset, granularity; } PAPI_granularity_option_t;
typedef struct { int eventset; unsigned long tid; } PAPI_attach_option_t;
typedef struct { int eventset; unsigned cpu_num; } PAPI_cpu_option_t;
typedef struct { int eventset, ns, flags; } PAPI_multiplex_option_t;
typedef struct { int itimer_num, itimer_sig, ns, flags; } PAPI_itimer_option_t;
typedef struct { int timer_sig, timer_num, timer_us; } PAPI_mpx_info_t;
typedef struct { int eventset; vptr_t start, end; int start_off, end_off; } PAPI_addr_range_option_t;
typedef char *PAPI_user_defined_events_file_t;

typedef struct {
    char lib_preload_env[PAPI_MAX_STR_LEN], lib_preload_sep;
    char lib_dir_env[PAPI_MAX_STR_LEN], lib_dir_sep;
} PAPI_preload_info_t;

typedef union {
    PAPI_preload_info_t preload;
    PAPI_addr_range_option_t addr;
    PAPI_attach_option_t attach;
    PAPI_cpu_option_t cpu;
    PAPI_debug_option_t debug;
    PAPI_domain_option_t domain, defdomain;
    PAPI_granularity_option_t granularity, defgranularity;
    PAPI_inherit_option_t inherit;
    PAPI_itimer_option_t itimer;
    PAPI_multiplex_option_t multiplex;
    PAPI_user_defined_events_file_t events_file;
    PAPI_component_info_t *cmp_info;
    PAPI_exe_info_t *exe_info;
    PAPI_hw_info_t *hw_info;
    PAPI_shlib_info_t *shlib_info;
} PAPI_option_t;

int PAPI_set_opt(int option, PAPI_option_t *value);
/* An option that is one number is returned. */
int PAPI_get_opt(int option, PAPI_option_t *value);
int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component);
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);
int PAPI_attach(int set, unsigned long thread);
int PAPI_detach(int set);
int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
/* Returns 1 or 0. */
int PAPI_get_multiplex(int set);

/* Timers: time on the wall, and the calling thread's CPU time. */

long long PAPI_get_real_cyc(void);
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

/* Rates. The first call starts counting, and each later one covers the time since the last. */

int PAPI_flips_rate(int code, float *real_s, float *cpu_s, long long *count, float *millions_per_s);
int PAPI_flops_rate(int code, float *real_s, float *cpu_s, long long *count, float *millions_per_s);
int PAPI_ipc(float *real_s, float *cpu_s, long long *instructions, float *per_cycle);
int PAPI_epc(int code, float *real_s, float *cpu_s, long long *nominal_cycles, long long *cycles,
             long long *count, float *per_cycle);
int PAPI_rate_stop(void);

/* Regions. They count the events in $PAPI_EVENTS, and are written as JSON at exit. */

int PAPI_hl_region_begin(const char *name);
int PAPI_hl_read(const char *name);
int PAPI_hl_region_end(const char *name);
int PAPI_hl_stop(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
