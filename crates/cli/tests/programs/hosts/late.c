// Each rank in turn keeps the one before it waiting. With `hang`, the ranks then stay until they are
// killed; with `crash`, the last one aborts while the others stay.
#include "../common.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { DELAY_US = 300000, STEPS = 50000 };

static int rank, ranks, data[10];

NOINLINE static void step(void) { keep(); }

HELPER long now_ns(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// The delay starts with a message of the call that waits for it, so that call lasts at least as long.
NOINLINE static void ask(int peer) {
    long start_ns = now_ns();
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, data, 10, MPI_INT, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const char *own = getenv("OWN");
    printf("rank %d waited %ld with %s\n", rank, now_ns() - start_ns, own ? own : "nothing");
    CHECK(fflush(stdout) == 0);
}

NOINLINE static void answer(int peer) {
    MPI_Recv(data, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (long end_ns = now_ns() + DELAY_US * 1000L; now_ns() < end_ns;) {
        usleep(DELAY_US);
    }
    MPI_Send(data, 10, MPI_INT, peer, 1, MPI_COMM_WORLD);
    keep();
}

int main(int count, char **words) {
    const char *ending = count > 1 ? words[1] : "";
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    // More than a window holds, so that some are in the log and some are not.
    for (int index = 0; index < STEPS; index++) {
        step();
    }
    for (int turn = 0; turn < ranks; turn++) {
        // Quick round trips, which tie the clocks together.
        for (int index = 0; index < 10; index++) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        if (rank == turn) {
            ask((turn + 1) % ranks);
        } else if (rank == (turn + 1) % ranks) {
            answer(turn);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(ending, "hang") != 0 && strcmp(ending, "crash") != 0) {
        return MPI_Finalize();
    }
    if (rank == ranks - 1 && strcmp(ending, "crash") == 0) {
        abort();
    }
    announce();
    for (;;) {
        pause();
    }
}
