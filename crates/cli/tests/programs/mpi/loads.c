// Steps that end in a barrier, on two ranks, of which rank 1 works three times as long. Each notes
// when it works.
#include "truth.h"

// By the wall clock, so that sharing a core makes no rank slower than the other.
#define WORK(milliseconds)                                                                         \
    long start_ns = now_ns();                                                                      \
    while (now_ns() < start_ns + (milliseconds) * 1000000L) {                                      \
        for (volatile int turn = 0; turn < 30000; turn++) {                                        \
        }                                                                                          \
    }                                                                                              \
    note_work(__func__, start_ns)

HELPER void note_work(const char *name, long start_ns) {
    note("{\"name\": \"%s\", \"rank\": %d, \"start_ns\": %ld, \"end_ns\": %ld}", name, rank, start_ns, now_ns());
}

NOINLINE static void light(void) { WORK(100); }

NOINLINE static void heavy(void) { WORK(300); }

int main(void) {
    start();
    note_work("start", now_ns());
    for (int step = 0; step < 4; step++) {
        rank == 1 ? heavy() : light();
        MPI_Barrier(WORLD);
    }
    note_work("end", now_ns());
    return finish();
}
