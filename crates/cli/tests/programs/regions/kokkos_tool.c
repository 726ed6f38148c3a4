// A tool of the user's own for Kokkos.
#include <stdio.h>

void kokkosp_profile_event(const char *name) { printf("the tool has seen %s\n", name); }
