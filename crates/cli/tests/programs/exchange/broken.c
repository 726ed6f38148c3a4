// Stands in for a libotf2 that crashes, spins or is too old, as FAULT says.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void misbehave(void) {
    const char *fault = getenv("FAULT");
    if (fault && strcmp(fault, "crash") == 0) {
        (void)raise(SIGABRT);
    }
    for (volatile int spins = fault && strcmp(fault, "spin") == 0; spins;) {
    }
}
