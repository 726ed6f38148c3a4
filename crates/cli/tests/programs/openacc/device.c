// An OpenACC runtime on our dispatcher, which sends every kind of event as one with a device would.
#include <skewline_acc.h>
#include <stddef.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void) { skewline_acc_load(getenv("ACC_PROFLIB"), NULL); }

// A call of its own, which gets the scope of the construct around it.
static void send(acc_event_t event, int is_pair, const char *name, size_t bytes, int valid_bytes) {
    skewline_acc_scope own, *scope = skewline_acc_begin(&own, acc_construct_runtime_api);
    if (scope) {
        acc_event_info details;
        skewline_acc_prepare(scope, event, &details);
        details.data_event.var_name = name;
        details.data_event.bytes = bytes;
        if (valid_bytes) {
            details.data_event.valid_bytes = valid_bytes;
        }
        skewline_acc_dispatch(scope, event, &details);
        if (is_pair) {
            skewline_acc_dispatch(scope, event + 1, &details);
        }
    }
    skewline_acc_end(&own, scope);
}

// With `is_short`, the structures are valid only up to what would be wrong to read.
void device_kernels(int queue, int is_short) {
    const char *const nowhere = (const char *)1;
    skewline_acc_scope own, *scope = skewline_acc_begin(&own, acc_construct_kernels);
    acc_event_info details;
    if (!scope) {
        return;
    }
    scope->info.async = queue;
    scope->info.src_file = is_short ? nowhere : "/src/weather.f90";
    scope->info.line_no = 41;
    if (is_short) {
        scope->info.valid_bytes = offsetof(acc_prof_info, async);
    }
    skewline_acc_prepare(scope, acc_ev_compute_construct_start, &details);
    skewline_acc_dispatch(scope, acc_ev_compute_construct_start, &details);
    if (is_short) {
        send(acc_ev_enqueue_upload_start, 1, nowhere, 999, sizeof(acc_other_event_info));
    } else {
        send(acc_ev_enter_data_start, 1, nowhere, 1, 0);
        send(acc_ev_alloc, 0, NULL, 4096, 0);
        send(acc_ev_create, 0, "wind", 4000, 0);
        send(acc_ev_enqueue_upload_start, 1, "wind", 4000, 0);
        send(acc_ev_enqueue_upload_start, 1, "rain", 5000000000, 0);
        send(acc_ev_enqueue_launch_start, 1, "advect_41_gpu", 128, 0);
        send(acc_ev_enqueue_download_start, 1, "wind", 2000, 0);
        send(acc_ev_wait_start, 1, nowhere, 1, 0);
        send(acc_ev_delete, 0, "wind", 4000, 0);
        send(acc_ev_free, 0, NULL, 4096, 0);
        send(acc_ev_exit_data_start, 1, nowhere, 1, 0);
    }
    skewline_acc_dispatch(scope, acc_ev_compute_construct_end, &details);
    skewline_acc_end(&own, scope);
}

void device_rest(void) {
    send(acc_ev_device_init_start, 1, NULL, 0, 0);
    send(acc_ev_update_start, 1, NULL, 0, 0);
    send(acc_ev_wait_end, 0, NULL, 0, 0);
    send(acc_ev_device_shutdown_start, 1, NULL, 0, 0);
    send(acc_ev_runtime_shutdown, 0, NULL, 0, 0);
}
