/* The least that a tracer of parallel regions can do through OpenMP's tool interface: tell the workers
 * which region they are in, and store the cycle counter where each thread's share begins and ends,
 * and where the first thread begins to wait for the others. It finds no call path and writes no file. */
#include <omp-tools.h>
#include <stdint.h>
#include <x86intrin.h>

enum { WORDS = 4096 };

static _Thread_local volatile struct {
    uint64_t words[WORDS], count;
} trace __attribute__((tls_model("initial-exec")));

static void note(uint64_t what) { trace.words[trace.count++ % WORDS] = __rdtsc() ^ what; }

static void parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region) {
    (void)task, (void)frame;
    region->value = trace.count;
    note(0);
}

static void parallel_end(void) { note(0); }

static void implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                          unsigned threads, unsigned member) {
    (void)task, (void)threads;
    if (endpoint == ompt_scope_begin && member != 0 && region != NULL) {
        note(region->value);
    }
}

static void sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint) {
    (void)kind;
    if (endpoint == ompt_scope_begin) {
        note(0);
    }
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    (void)device, (void)data;
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_parallel_begin, (ompt_callback_t)parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)parallel_end);
    set(ompt_callback_implicit_task, (ompt_callback_t)implicit_task);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)sync_region_wait);
    return 1;
}

static void finalize(ompt_data_t *data) { (void)data; }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    (void)version, (void)runtime;
    return &tool;
}
