// Usage: phases SERIAL_MS EXTRA_MS. Five steps of serial work, then a region in which thread 1 has
// the extra work.
#include "scenarios.h"
#include <omp.h>
#include <stdlib.h>

NOINLINE void prepare(long milliseconds) { burn_ms(milliseconds); }

NOINLINE void relax(long milliseconds) { burn_ms(milliseconds); }

int main(int argc, char **argv) {
    CHECK(argc == 3);
    long serial_ms = strtol(argv[1], NULL, 10);
    long extra_ms = strtol(argv[2], NULL, 10);
    for (int step = 0; step < 5; step++) {
        long from_ns = now_ns();
        prepare(serial_ms);
        note("serial", 0, from_ns, now_ns());
#pragma omp parallel num_threads(2)
        {
            long start_ns = now_ns();
            relax(30 + (omp_get_thread_num() == 1 ? extra_ms : 0));
            note("share", omp_get_thread_num(), start_ns, now_ns());
        }
    }
    return 0;
}
