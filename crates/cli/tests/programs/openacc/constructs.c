// Every directive that libgomp tells of, a known number of times.
#include "../common.h"

enum { CELLS = 64 };
static int cells[CELLS];

NOINLINE static void relax(void) { burn_ms(200); }

NOINLINE static void step(void) {
#pragma acc parallel loop present(cells) // stepped
    for (int cell = 0; cell < CELLS; cell++) {
        cells[cell]++;
    }
}

NOINLINE static void scale(void) {
#pragma acc data copy(cells) // scaled
    {
#pragma acc kernels // doubled
        for (int cell = 0; cell < CELLS; cell++) {
            cells[cell] *= 2;
        }
    } // left
}

int main(void) {
    void (*volatile far)(void) = relax;
    void (*work)(void) = far;
#pragma acc enter data copyin(cells) // entered
    for (volatile int round = 0; round < 7; round++) {
        step();
#pragma acc update self(cells) async(round % 2 + 3) // fetched
    }
#pragma acc wait
    for (volatile int round = 0; round < 2; round++) {
        scale();
    }
#pragma acc serial // worked
    work();
#pragma acc exit data copyout(cells) // exited
    printf("%d\n", cells[5]);
}
