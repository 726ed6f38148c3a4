// Rank 0 sends ten integers five times and gets one back each time. Then both add something up.
#include <mpi.h>
#include <stddef.h>

int main(void) {
    int rank, data[10] = {0}, sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int turn = 0; turn < 10; turn++) {
        if (turn % 2 == rank) {
            MPI_Send(data, rank ? 1 : 10, MPI_INT, 1 - rank, 3, MPI_COMM_WORLD);
        } else {
            MPI_Recv(data, 10, MPI_INT, 1 - rank, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
