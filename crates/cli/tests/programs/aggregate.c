// Makes calls without end, and counts those that have returned in the file `aggregate.bin`.
#include "common.h"
#include <fcntl.h>
#include <sys/mman.h>

NOINLINE void work(void) { keep(); }

int main(void) {
    int file = open("aggregate.bin", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, sizeof(long)) == 0);
    volatile long *done = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(done != MAP_FAILED);
    for (;;) {
        work();
        if (++*done == 100000) {
            announce();
        }
    }
}
