// Makes random requests, some of them invalid, and prints the callbacks that events then reach.
// With OURS it is linked with our dispatcher, and otherwise with libgomp. The argument is the seed.
#include <acc_prof.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef OURS
#include <skewline_acc.h>

static void send(acc_event_t first, acc_event_t last) {
    skewline_acc_scope own, *scope = skewline_acc_begin(&own, acc_construct_parallel);
    acc_event_info details;
    for (acc_event_t event = first; scope && event <= last; event++) {
        skewline_acc_prepare(scope, event, &details);
        skewline_acc_dispatch(scope, event, &details);
    }
    skewline_acc_end(&own, scope);
}

static void *run_constructs(void *unused) {
    send(acc_ev_compute_construct_start, acc_ev_compute_construct_end);
    send(acc_ev_update_start, acc_ev_update_end);
    return unused;
}

static void send_all(void) { send(acc_ev_device_init_start, acc_ev_wait_end); }
#else
void GOMP_PLUGIN_goacc_profiling_dispatch(acc_prof_info *, acc_event_info *, acc_api_info *);

static void *run_constructs(void *unused) {
    static int cell;
#pragma acc parallel
    cell++;
#pragma acc update self(cell)
    return unused;
}

static void send_all(void) {
    for (acc_event_t event = acc_ev_device_init_start; event < acc_ev_last; event++) {
        acc_prof_info info = {.event_type = event};
        acc_event_info details = {.event_type = event};
        acc_api_info api = {0};
        GOMP_PLUGIN_goacc_profiling_dispatch(&info, &details, &api);
    }
}
#endif

#define CALLBACK(name)                                                                                       \
    static void name(acc_prof_info *info, acc_event_info *details, acc_api_info *api) {                      \
        (void)details, (void)api;                                                                            \
        printf(" %d" #name, info->event_type);                                                               \
    }
CALLBACK(a) CALLBACK(b) CALLBACK(c) CALLBACK(d)

static int below(int limit) { return (int)(random() % limit); }

static void request(void) {
    static const acc_prof_callback callbacks[] = {a, b, c, d, NULL};
    int is_on = below(2), dice = below(10);
    int event = dice < 6 ? acc_ev_update_start + below(4) : dice < 7 ? acc_ev_none : below(30) - 2;
    int kind = below(2) ? acc_reg : below(2) ? acc_toggle : below(5) - 1;
    // libgomp would take a null callback, and call it.
    acc_prof_callback callback = callbacks[below(kind == acc_reg ? 4 : 5)];
    if (event == acc_ev_none && kind != acc_reg && below(2)) {
        callback = NULL;
    }
    printf("%s %d %d", is_on ? "on" : "off", event, kind);
    (is_on ? acc_prof_register : acc_prof_unregister)(event, callback, kind);
}

int main(int count, char **words) {
    pthread_t other;
    srandom(count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 0);
    // libgomp sends its start only once, and ignores toggles until something has been registered.
    run_constructs(NULL);
    acc_prof_register(acc_ev_none, NULL, acc_toggle);
    for (int step = 1; step <= 2000; step++) {
        request();
        run_constructs(NULL);
        if (step % 50 == 0 && !pthread_create(&other, NULL, run_constructs, NULL)) {
            pthread_join(other, NULL);
        }
        // libgomp's way in for plugins passes these two toggles by.
        if (step % 40 == 0) {
            acc_prof_register(acc_ev_none, NULL, acc_toggle);
            acc_prof_register(acc_ev_none, NULL, acc_toggle_per_thread);
            send_all();
        }
        putchar('\n');
    }
}
