#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == PAPI_OK)

/* A word whose writes a breakpoint counts. */
static volatile long watched;

static inline void write_watched(int times) {
    for (int i = 0; i < times; i++) watched = i;
}
