/* Gets one element of a global array, in batches by turns through the wrapper and past it. Rank 0
 * prints the picoseconds of a get in the quickest batch of each. */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>
#include <stdio.h>

enum { BATCHES = 400, GETS = 1000 };

typedef void Get(int array, int low[], int high[], void *buffer, int strides[]);
Get unwrapped __asm__("__real_NGA_Get");

static void time_batch(Get *get, int array, double *least_s) {
    double value = 0;
    int place[] = {1, 1};
    double start_s = MPI_Wtime();
    for (int turn = 0; turn < GETS; turn++) {
        get(array, place, place, &value, place);
    }
    double took_s = MPI_Wtime() - start_s;
    *least_s = took_s < *least_s ? took_s : *least_s;
}

int main(int argc, char **argv) {
    double least_s[] = {1e9, 1e9};
    MPI_Init(&argc, &argv);
    GA_Initialize();
    int array = NGA_Create(C_DBL, 2, (int[]){100, 100}, "grid", NULL);
    GA_Zero(array);
    if (GA_Nodeid() == 0) {
        for (int batch = 0; batch < BATCHES; batch++) {
            time_batch(NGA_Get, array, &least_s[0]);
            time_batch(unwrapped, array, &least_s[1]);
        }
        printf("%.0f %.0f\n", least_s[0] * 1e12 / GETS, least_s[1] * 1e12 / GETS);
    }
    GA_Terminate();
    MPI_Finalize();
    return 0;
}
