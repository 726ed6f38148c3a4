// The last rank sleeps before each step, and each other rank waits for the one after it.
#include <mpi.h>
#include <unistd.h>

__attribute__((noinline)) static void dawdle(void) {
    usleep(30000);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    int rank, ranks, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < 20; step++) {
        if (rank == ranks - 1) {
            dawdle();
        } else {
            MPI_Recv(&value, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        if (rank > 0) {
            MPI_Send(&value, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD);
        }
    }
    if (rank == ranks - 1) {
        dawdle(); // The longest wait for this rank is then one that is unlike the others.
        dawdle();
    }
    return MPI_Finalize();
}
