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
static int end_inside(MPI_Comm communicator, int key, void *value, void *extra) {
    (void)communicator, (void)key, (void)value, (void)extra;
    skewline_end("step");
    return MPI_SUCCESS;
}

int main(int count, char **words) {
    int rank = 0;
    int key = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_inside, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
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
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    skewline_end("step");
    MPI_Finalize();
    return 0;
}
