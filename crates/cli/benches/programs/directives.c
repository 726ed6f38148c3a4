/* Empty compute constructs, on the host. */
#include "timed.h"

static long work(long size) {
    for (long turn = 0; turn < size; turn++) {
#pragma acc parallel
        __asm__ volatile("");
    }
    return size;
}
