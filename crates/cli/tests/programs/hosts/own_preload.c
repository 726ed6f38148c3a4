// A user's library for the ranks. It needs a symbol of the program, so it loads into no other.
#include <mpi.h>
#include <stdlib.h>

MPI_Comm world = MPI_COMM_WORLD;

__attribute__((constructor)) static void start(void) { setenv("OWN", "preloaded", 1); }
