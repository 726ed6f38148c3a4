// A level that is 42 and then 7, a counter that grows by 3000, and a heap of 100 MB.
#include <skewline.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

int main(void) {
    skewline_counter level = skewline_define_counter("level", "", "", 0);
    skewline_counter moved = skewline_define_counter(
        "moved", "B", "", SKEWLINE_INT64 | SKEWLINE_ACCUMULATED | SKEWLINE_SINCE_LAST);
    kept = malloc(100000000);
    skewline_record_double(level, 42);
    usleep(100000);
    skewline_record_int64(moved, 1000);
    skewline_record_double(level, 7);
    usleep(100000);
    skewline_record_int64(moved, 2000);
    return 0;
}
