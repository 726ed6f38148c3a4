// Three OpenMP threads allocate 1,000 blocks of 50 bytes each.
#include "../common.h"

#include <stdlib.h>

NOINLINE void churn(void) {
    for (int round = 0; round < 1000; round++) {
        void *volatile block = malloc(50);
        free(block);
    }
}

int main(void) {
#pragma omp parallel num_threads(3)
    {
        churn();
        keep();
    }
    return 0;
}
