// Stands in front of an MPI library, and fails in the midst of a distributed report.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

int PMPI_Alltoall(const void *from, int from_count, MPI_Datatype from_type, void *to, int to_count,
                  MPI_Datatype to_type, MPI_Comm communicator) {
    static int calls;
    int rank = 0;
    // This call also keeps the library among the dependencies.
    PMPI_Comm_rank(communicator, &rank);
    if (rank == 1 && ++calls == 8) {
        const char *way = getenv("WAY");
        return way != NULL && strcmp(way, "kill") == 0 ? raise(SIGKILL) : 99;
    }
    __typeof__(PMPI_Alltoall) *real = (__typeof__(real))dlsym(RTLD_NEXT, "PMPI_Alltoall");
    return real(from, from_count, from_type, to, to_count, to_type, communicator);
}
