// Messages on communicators of every origin, on four ranks.
#include "truth.h"

static int out[64], in[64];

// `peer` is a rank of the communicator, and `to` the same one in MPI_COMM_WORLD. Each swap has a
// tag of its own, so that communicators which were mixed up leave messages unmatched.
static void swap(MPI_Comm communicator, int peer, int to, int tag) {
    SENDS(to, 4L * tag, MPI_Sendrecv, out, tag, MPI_INT, peer, tag, in, tag, MPI_INT, MPI_ANY_SOURCE, tag, communicator,
          MPI_STATUS_IGNORE);
}

// Odd and even ranks use the copies for the first time in opposite orders.
static void copies(void) {
    MPI_Comm copy[2];
    MPI_Request requests[2];
    CALL(MPI_Comm_dup, WORLD, &copy[0]);
    CALL(MPI_Comm_idup, WORLD, &copy[1], &requests[0]);
    WAIT(&requests[0]);
    for (int turn = 0; turn < 2; turn++) {
        int which = (rank + turn) % 2;
        SENDS(rank ^ 1, 4, MPI_Isend, out, 1, MPI_INT, rank ^ 1, which, copy[which], &requests[turn]);
    }
    for (int which = 0; which < 2; which++) {
        CALL(MPI_Recv, in, 1, MPI_INT, rank ^ 1, which, copy[which], MPI_STATUS_IGNORE);
    }
    CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    CALL(MPI_Comm_free, &copy[0]);
    CALL(MPI_Comm_free, &copy[1]);
}

static void parts(void) {
    MPI_Comm part;
    MPI_Group all, pair;
    CALL(MPI_Comm_split, WORLD, rank == 0 ? MPI_UNDEFINED : 0, -rank, &part);
    if (rank % 2) {
        swap(part, 3 - (rank ^ 2), rank ^ 2, 2);
    }
    if (rank != 0) {
        CALL(MPI_Comm_free, &part);
    }
    CALL(MPI_Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &part);
    swap(part, rank, 3 - rank, 3);
    CALL(MPI_Comm_free, &part);
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, (int[]){3, 0}, &pair);
    if (rank % 3 == 0) {
        CALL(MPI_Comm_create_group, WORLD, pair, 5, &part);
        swap(part, rank / 3, 3 - rank, 4);
    }
    CALL(MPI_Comm_create, WORLD, pair, &part);
    if (rank % 3 == 0) {
        swap(part, rank / 3, 3 - rank, 5);
    }
}

// One side has rank 0, and the other the three others.
static void bridges(void) {
    MPI_Comm side, bridge, copy, merged;
    CALL(MPI_Comm_split, WORLD, rank > 0, rank, &side);
    CALL(MPI_Intercomm_create, side, 0, WORLD, rank == 0, 9, &bridge);
    CALL(MPI_Comm_dup, bridge, &copy);
    if (rank % 2 == 0) {
        swap(bridge, rank == 0, 2 - rank, 6);
        swap(copy, rank == 0, 2 - rank, 7);
    }
    int root = rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MOVES(rank == 2 ? 8 : 0, MPI_Bcast, out, 2, MPI_INT, root, bridge);
    MOVES(rank == 0 ? 8 : 0, MPI_Reduce, out, in, 2, MPI_INT, MPI_SUM, root, bridge);
    MOVES(rank == 0 ? 12 : 4, MPI_Alltoall, out, 1, MPI_INT, in, 1, MPI_INT, copy);
    CALL(MPI_Intercomm_merge, bridge, rank == 0, &merged);
    swap(merged, ((rank ^ 1) + 3) % 4, rank ^ 1, 8);
}

int main(void) {
    start();
    copies();
    parts();
    bridges();
    return finish();
}
