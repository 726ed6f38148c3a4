// What the dispatcher promises beyond libgomp's order of callbacks.
#include "../common.h"

#include <pthread.h>
#include <skewline_acc.h>
#include <stdatomic.h>
#include <string.h>

#define CALLBACK(name)                                                                                       \
    static void name(__attribute__((unused)) acc_prof_info *info,                                            \
                     __attribute__((unused)) acc_event_info *details,                                        \
                     __attribute__((unused)) acc_api_info *api)

static atomic_int steady_calls, late_calls;
static pthread_barrier_t meeting;

static void send(acc_event_t event) {
    skewline_acc_scope own, *scope = skewline_acc_begin(&own, acc_construct_wait);
    acc_event_info details;
    skewline_acc_prepare(scope, event, &details);
    skewline_acc_dispatch(scope, event, &details);
    skewline_acc_end(&own, scope);
}

CALLBACK(steady) { steady_calls++; }
CALLBACK(late) { late_calls++; }
CALLBACK(meet) { pthread_barrier_wait(&meeting); }

CALLBACK(hand_over) {
    acc_prof_unregister(acc_ev_alloc, hand_over, acc_reg);
    acc_prof_register(acc_ev_alloc, late, acc_reg);
    send(acc_ev_free);
    CHECK(info->event_type == acc_ev_alloc);
}

static void *meet_and_churn(void *unused) {
    send(acc_ev_create);
    for (int round = 0; round < 20000; round++) {
        acc_prof_register(acc_ev_free, late, acc_reg);
        send(acc_ev_free);
        acc_prof_unregister(acc_ev_free, late, acc_reg);
    }
    return unused;
}

static void check_scopes(void) {
    skewline_acc_scope outer, inner;
    acc_event_info details;
    memset(&outer, 7, sizeof outer);
    memset(&details, 7, sizeof details);
    CHECK(skewline_acc_begin(&outer, acc_construct_data) == &outer);
    CHECK(outer.info.version == 201711 && outer.info.valid_bytes == sizeof outer.info);
    CHECK(outer.info.async == acc_async_sync && !outer.info.src_file && outer.info.func_end_line_no == -1);
    CHECK(outer.api.valid_bytes == sizeof outer.api && !outer.api.async_handle);
    CHECK(skewline_acc_begin(&inner, acc_construct_runtime_api) == &outer);
    skewline_acc_end(&inner, &outer);
    CHECK(skewline_acc_begin(&inner, acc_construct_runtime_api) == &outer);
    skewline_acc_prepare(&outer, acc_ev_enqueue_launch_start, &details);
    CHECK(details.launch_event.valid_bytes == sizeof details.launch_event);
    CHECK(details.launch_event.parent_construct == acc_construct_data && !details.launch_event.vector_length);
    skewline_acc_prepare(&outer, acc_ev_wait_start, &details);
    CHECK(details.other_event.valid_bytes == sizeof details.other_event && !details.other_event.tool_info);
    skewline_acc_end(&outer, &outer);
    CHECK(skewline_acc_begin(&inner, acc_construct_update) == &inner);
    skewline_acc_end(&inner, &inner);
}

static void complain(const char *library, const char *reason) { printf("%s: %s\n", library, reason); }

int main(int count, char **words) {
    skewline_acc_scope own;
    pthread_t threads[4];
    CHECK(!skewline_acc_begin(&own, acc_construct_data));
    acc_prof_register(acc_ev_free, NULL, acc_reg);
    CHECK(!skewline_acc_references);

    acc_prof_register(acc_ev_free, steady, acc_reg);
    check_scopes();
    acc_prof_register(acc_ev_alloc, hand_over, acc_reg);
    send(acc_ev_alloc);
    CHECK(steady_calls == 1 && late_calls == 0);
    send(acc_ev_alloc);
    CHECK(steady_calls == 1 && late_calls == 1);

    // All four are inside a callback at once, and then change the list that the others are walking.
    pthread_barrier_init(&meeting, NULL, 4);
    acc_prof_register(acc_ev_create, meet, acc_reg);
    for (int index = 0; index < 4; index++) {
        CHECK(pthread_create(&threads[index], NULL, meet_and_churn, NULL) == 0);
    }
    for (int index = 0; index < 4; index++) {
        CHECK(pthread_join(threads[index], NULL) == 0);
    }
    CHECK(steady_calls == 80001 && late_calls == 80001);
    acc_prof_unregister(acc_ev_create, meet, acc_reg);
    acc_prof_unregister(acc_ev_alloc, late, acc_reg);
    acc_prof_unregister(acc_ev_free, steady, acc_reg);
    CHECK(!skewline_acc_references);

    CHECK(!acc_prof_lookup("scopes") && !acc_prof_lookup(NULL) && skewline_acc_offer(NULL, NULL) == -1);
    CHECK(skewline_acc_offer("scopes", check_scopes) == 0 && acc_prof_lookup("scopes") == check_scopes);

    CHECK(count == 2 && skewline_acc_load(NULL, NULL) == 0 && skewline_acc_load(words[1], complain) == 2);
    send(acc_ev_compute_construct_start);
}
