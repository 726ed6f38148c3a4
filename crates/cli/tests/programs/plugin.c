// A library whose one function is named with -DWORK. Names of one length give one layout.
#include "common.h"

#ifndef WORK
#define WORK work
#endif

NOINLINE void WORK(void) { burn_ms(20); }

UNTRACED void (*plugin_entry(void))(void) { return WORK; }
