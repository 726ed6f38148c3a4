// A library whose one function is named with -DWORK. Names of one length give one layout.
#include "../common.h"

#ifndef WORK
#define WORK work
#endif

NOINLINE void WORK(void) { keep(); }

UNTRACED void (*entry(void))(void) { return WORK; }
