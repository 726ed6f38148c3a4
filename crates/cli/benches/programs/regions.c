#include <skewline.h>

#include "timed.h"

static long work(long size) {
    for (long pair = 0; pair < size; pair++) {
        skewline_begin("halo exchange");
        __asm__ volatile("" ::: "memory");
        skewline_end("halo exchange");
    }
    return size;
}
