/* Prints its release, and then what it reads through the structures and numbers that 7.2 has changed. */
#include <papi.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

int main(void) {
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    int version = PAPI_get_opt(PAPI_LIB_VERSION, NULL);
    printf("%d.%d\n", PAPI_VERSION_MAJOR(version), PAPI_VERSION_MINOR(version));

    const PAPI_component_info_t *it = PAPI_get_component_info(0);
    printf("%s %d %d %d %d %d %d %d %d %d\n", it->name, it->disabled, it->initialized, it->num_cntrs,
           it->num_preset_events, it->num_native_events, it->hardware_intr_sig,
           it->pmu_names[0] != NULL, it->precise_intr, it->inherit);

    int steps[] = {PAPI_PRESET_ENUM_AVAIL, PAPI_PRESET_ENUM_TLB, PAPI_PRESET_ENUM_FP};
    for (int index = 0; index < 3; index++) {
        for (int code = PAPI_PRESET_MASK; PAPI_enum_event(&code, steps[index]) == PAPI_OK;) {
            struct {
                PAPI_event_info_t info;
                char guard;
            } room;
            memset(&room, 1, sizeof room);
            CHECK(PAPI_get_event_info(code, &room.info) == PAPI_OK);
            CHECK(room.guard == 1 && ((char *)&room.info)[sizeof room.info - 1] == 0);
            printf("%d %s %s\n", index, room.info.symbol, room.info.derived);
        }
    }
}
