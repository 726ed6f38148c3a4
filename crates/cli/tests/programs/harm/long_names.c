// Usage: long_names BYTES. Marks two moments whose names have that length, and differ at the end.
#include "../common.h"

#include <skewline.h>
#include <stdlib.h>

int main(int count, char **words) {
    static char name[1 << 16];
    CHECK(count == 2);
    long bytes = strtol(words[1], NULL, 10);
    for (long at = 0; at < bytes; at++) {
        name[at] = 'a';
    }
    skewline_mark(name);
    name[bytes - 1] = 'b';
    skewline_mark(name);
    return 0;
}
