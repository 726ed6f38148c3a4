/* Two ranks share an even loop. Rank 1 has a second, shorter one in the same function, for which rank 0
 * waits at the second of two receives. With an argument, the ranks take turns at the second loop. The
 * tests find the lines by the comments. */
#include <mpi.h>

static volatile double sink;

__attribute__((noinline)) static void relax(int is_late) {
    double value = sink;
    for (long i = 0; i < 3000000; i++) { value = value * 0.5 + 1; } /* even */
    sink = value;
    for (long i = 0; i < 2000000L * is_late; i++) { value = value * 0.25 + 1; } /* uneven */
    sink = value;
}

__attribute__((noinline)) void synchronise(void) { MPI_Barrier(MPI_COMM_WORLD); } /* barrier */

int main(int argc, char **argv) {
    int rank = 0;
    char data[300] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 100; step++) {
        if (rank == 0) {
            MPI_Recv(data, 100, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* early */
            relax(argc > 1 && step % 2);
            MPI_Recv(data, 300, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* late */
        } else {
            MPI_Send(data, 100, MPI_CHAR, 0, 0, MPI_COMM_WORLD); /* small */
            relax(argc == 1 || step % 2 == 0);
            MPI_Send(data, 300, MPI_CHAR, 0, 1, MPI_COMM_WORLD); /* large */
        }
        synchronise();
    }
    MPI_Finalize();
    return 0;
}
