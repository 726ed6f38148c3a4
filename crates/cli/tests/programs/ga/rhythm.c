// A loop of 293 gets, of which one is dearer than the others.
#include "../common.h"
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>

int main(int argc, char **argv) {
    static double buffer[4000];
    MPI_Init(&argc, &argv);
    GA_Initialize();
    int array = NGA_Create(C_DBL, 1, (int[]){8000}, "line", NULL);
    GA_Zero(array);
    for (int turn = 0; turn < 293 * 2000 && GA_Nodeid() == 0; turn++) {
        NGA_Get(array, (int[]){4000}, (int[]){turn % 293 == 0 ? 7999 : 4000}, buffer, NULL);
    }
    GA_Terminate();
    MPI_Finalize();
    return 0;
}
