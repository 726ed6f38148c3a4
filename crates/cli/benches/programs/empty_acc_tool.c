/* The floor for an OpenACC tool: callbacks that do nothing. */
#include <acc_prof.h>

static void ignore(acc_prof_info *info, acc_event_info *details, acc_api_info *api) {
    (void)info, (void)details, (void)api;
}

void acc_register_library(acc_prof_reg add, acc_prof_reg remove, acc_prof_lookup_func lookup) {
    (void)remove, (void)lookup;
    add(acc_ev_compute_construct_start, ignore, acc_reg);
    add(acc_ev_compute_construct_end, ignore, acc_reg);
}
