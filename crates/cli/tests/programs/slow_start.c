// A library that uses CPU time while it is being loaded.
#include "common.h"

__attribute__((constructor)) static void starts_slowly(void) { burn_ms(200); }
