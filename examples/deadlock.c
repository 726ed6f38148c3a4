// Two ranks that both receive before they send, and so hang. The program of docs/guides/hangs.md.
#include <mpi.h>

static int exchange(int partner, int mine) {
    int theirs;
    MPI_Recv(&theirs, 1, MPI_INT, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&mine, 1, MPI_INT, partner, 0, MPI_COMM_WORLD);
    return theirs;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(1 - rank, rank);
    return MPI_Finalize();
}
