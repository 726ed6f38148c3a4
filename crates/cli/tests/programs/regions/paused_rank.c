// Rank 0 pauses around some of its sends, and is late for one of them. Rank 1 never pauses.
#include "../common.h"

#include <mpi.h>
#include <skewline.h>

NOINLINE void exchange(int rank) {
    int value = 0;
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    keep();
}

// MPI calls this inside a call that the region surrounds.
static void end_inside(void *in, void *out, int *count, MPI_Datatype *type) {
    (void)in, (void)out, (void)count, (void)type;
    skewline_end("step");
}

int main(int count, char **words) {
    int rank = 0;
    MPI_Op operation = MPI_OP_NULL;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op_create(end_inside, 1, &operation);
    skewline_begin("step");
    exchange(rank);
    if (rank == 0) {
        skewline_pause();
        burn_ms(300);
    }
    exchange(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    skewline_resume();
    exchange(rank);
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, operation, MPI_COMM_WORLD);
    skewline_end("step");
    MPI_Finalize();
    return 0;
}
