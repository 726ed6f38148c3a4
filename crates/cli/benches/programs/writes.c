/* Writes one byte at a time to /dev/null: with a system call, or with -DBUFFERED through stdio. */
#include "timed.h"

#include <unistd.h>

static long work(long size) {
    FILE *file = fopen("/dev/null", "w");
    if (!file) {
        abort();
    }
    long written = 0;
    for (long round = 0; round < size; round++) {
#ifdef BUFFERED
        written += fputc('x', file) == 'x';
#else
        written += write(fileno(file), "x", 1);
#endif
    }
    return fclose(file) == 0 ? written : 0;
}
