// Spends 300 ms each in the kernel, asleep, and computing. No call may be cut short.
#include "common.h"
#include <fcntl.h>

static char buffer[1 << 20];

NOINLINE void reads(void) {
    int zeros = open("/dev/zero", O_RDONLY);
    long end_us = thread_cpu_us() + 300000;
    while (thread_cpu_us() < end_us) {
        CHECK(read(zeros, buffer, sizeof buffer) == sizeof buffer);
    }
}

NOINLINE void sleeps(void) { CHECK(usleep(300000) == 0); }

NOINLINE void computes(void) { burn_ms(300); }

int main(void) {
    reads();
    sleeps();
    computes();
    return 0;
}
