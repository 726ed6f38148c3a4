// Calls that return errors, on two ranks.
#include "truth.h"

#define FAILS(name, ...) (note_calls(#name, 1, 0), CHECK(name(__VA_ARGS__) != MPI_SUCCESS))

// Not every library reports that it truncated the message of a wildcard.
#define MAY_FAIL(name, ...) (note_calls(#name, 1, 0), (void)name(__VA_ARGS__))

static int peer, out[8], in[8];

static void send_too_much(int tag) { SENDS(peer, 32, MPI_Bsend, out, 8, MPI_INT, peer, tag, WORLD); }

static void truncations(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int done, indices[2];
    for (int tag = 0; tag < 7; tag++) {
        send_too_much(tag);
    }
    FAILS(MPI_Recv, in, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MAY_FAIL(MPI_Recv, in, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Irecv, in, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[0]);
    MAY_FAIL(MPI_Wait, &requests[0], MPI_STATUS_IGNORE);
    CALL(MPI_Irecv, in, 1, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &requests[1]);
    MAY_FAIL(MPI_Waitany, 2, requests, &done, MPI_STATUS_IGNORE);
    CALL(MPI_Irecv, in, 1, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, &requests[1]);
    MAY_FAIL(MPI_Waitsome, 2, requests, &done, indices, statuses);
    CALL(MPI_Irecv, in, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &requests[1]);
    MAY_FAIL(MPI_Waitall, 2, requests, statuses);
    CALL(MPI_Recv, in, 8, MPI_INT, peer, 6, WORLD, MPI_STATUS_IGNORE);
}

static void bad_arguments(void) {
    MPI_Request request;
    FAILS(MPI_Send, out, 1, MPI_INT, ranks, 0, WORLD);
    FAILS(MPI_Send, out, -1, MPI_INT, peer, 0, WORLD);
    FAILS(MPI_Send, out, 1, MPI_INT, peer, -5, WORLD);
    FAILS(MPI_Send, out, 1, MPI_DATATYPE_NULL, peer, 0, WORLD);
    FAILS(MPI_Send, out, 1, MPI_INT, peer, 0, MPI_COMM_NULL);
    FAILS(MPI_Isend, out, 1, MPI_INT, ranks, 0, WORLD, &request);
    FAILS(MPI_Recv, in, 1, MPI_INT, ranks, 0, WORLD, MPI_STATUS_IGNORE);
    FAILS(MPI_Wait, NULL, MPI_STATUS_IGNORE);
    if (rank == 0) {
        FAILS(MPI_Bcast, out, 1, MPI_INT, ranks, WORLD);
    }
}

int main(void) {
    static char buffer[1 << 16];
    start();
    peer = 1 - rank;
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    truncations();
    bad_arguments();
    SENDS(peer, 4, MPI_Sendrecv, out, 1, MPI_INT, peer, 0, in, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Barrier, WORLD);
    return finish();
}
