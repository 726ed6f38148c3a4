// Each rank passes ten integers to the next, three times. `ring.f90` and `ring.py` do the same.
#include "../common.h"

#include <mpi.h>

NOINLINE static void exchange(int rank, int ranks) {
    int out[10] = {rank}, in[10], before = (rank + ranks - 1) % ranks;
    MPI_Request request;
    MPI_Irecv(in, 10, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &request);
    MPI_Send(out, 10, MPI_INT, (rank + 1) % ranks, 7, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0] == before);
}

int main(void) {
    int rank, ranks, sum = 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int round = 0; round < 3; round++) {
        exchange(rank, ranks);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
