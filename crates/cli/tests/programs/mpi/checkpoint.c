// Each rank writes its part of a file and allocates inside an MPI call. Rank 1 is late for a message.
#include "../common.h"

#include <mpi.h>
#include <stdlib.h>

enum { PART = 100000 };
static char part[PART];

NOINLINE void combine(void *in, void *out, int *count, MPI_Datatype *type) {
    void *volatile block = malloc(12345);
    free(block);
    (void)in, (void)out, (void)count, (void)type;
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "checkpoint.data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, (MPI_Offset)rank * PART, part, PART, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Op operation;
    MPI_Op_create(combine, 1, &operation);
    MPI_Reduce_local(part, part + 1, 1, MPI_CHAR, operation);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        burn_ms(200);
        MPI_Send(part, 100, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(part, 100, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
