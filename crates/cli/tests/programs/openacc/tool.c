// A tool that prints the compute constructs and its own tool_info. NAME tells its copies apart, and
// with QUITS it toggles everything off from inside its first end, where libgomp would hang.
#include <acc_prof.h>
#include <stdio.h>

#ifndef NAME
#define NAME a
#endif
#define QUOTED(name) #name
#define TEXT(name) QUOTED(name)

static acc_prof_reg unregister_callback;

static void start(acc_prof_info *info, acc_event_info *details, acc_api_info *api) {
    (void)info, (void)api;
    printf("<%s ", TEXT(NAME));
    details->other_event.tool_info = TEXT(NAME);
}

static void end(acc_prof_info *info, acc_event_info *details, acc_api_info *api) {
    (void)info, (void)api;
    printf("%s> ", (const char *)details->other_event.tool_info);
#ifdef QUITS
    unregister_callback(acc_ev_none, NULL, acc_toggle);
#endif
}

void acc_register_library(acc_prof_reg add, acc_prof_reg remove, acc_prof_lookup_func lookup) {
    (void)lookup;
    unregister_callback = remove;
    add(acc_ev_compute_construct_start, start, acc_reg);
    add(acc_ev_compute_construct_end, end, acc_reg);
}
