// Rank 0 puts 4 bytes into rank 1, and gets 40 from it.
#include <mpi.h>

int main(int argc, char **argv) {
    static int shared[11], own[11];
    int rank;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_create(shared, sizeof shared, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(own, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Get(own + 1, 10, MPI_INT, 1, 1, 10, MPI_INT, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
