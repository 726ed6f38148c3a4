// One-sided access in each kind of epoch, on two ranks that both do the same.
#include "truth.h"

static int peer, out[16], in[16];
static MPI_Win window;

static void fences(void) {
    CALL(MPI_Win_fence, 0, window);
    ACCESSES("put", peer, 4, MPI_Put, out, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
    ACCESSES("get", peer, 8, MPI_Get, in, 2, MPI_INT, peer, 4, 2, MPI_INT, window);
    ACCESSES("accumulate", peer, 12, MPI_Accumulate, out, 3, MPI_INT, peer, 8, 3, MPI_INT, MPI_SUM, window);
    ACCESSES("put", peer, 16, MPI_Accumulate, out, 4, MPI_INT, peer, 12, 4, MPI_INT, MPI_REPLACE, window);
    CALL(MPI_Put, out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
}

static void exposures(void) {
    MPI_Group all, other;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &peer, &other);
    for (int polls = 0, flag; polls < 2; polls++) {
        CALL(MPI_Win_post, other, 0, window);
        CALL(MPI_Win_start, other, 0, window);
        ACCESSES("put", peer, 20, MPI_Put, out, 5, MPI_INT, peer, 0, 5, MPI_INT, window);
        CALL(MPI_Win_complete, window);
        if (polls) {
            UNTIL(flag, MPI_Win_test, window, &flag);
        } else {
            CALL(MPI_Win_wait, window);
        }
    }
    CALL(MPI_Barrier, WORLD);
}

static void locks(void) {
    MPI_Request requests[3];
    CALL(MPI_Win_lock, MPI_LOCK_EXCLUSIVE, peer, 0, window);
    ACCESSES("get", peer, 24, MPI_Get_accumulate, NULL, 0, MPI_INT, in, 6, MPI_INT, peer, 0, 6, MPI_INT, MPI_NO_OP, window);
    CALL(MPI_Win_flush, peer, window);
    ACCESSES("atomic", peer, 28, MPI_Get_accumulate, out, 7, MPI_INT, in, 7, MPI_INT, peer, 0, 7, MPI_INT, MPI_SUM, window);
    CALL(MPI_Win_flush_local, peer, window);
    ACCESSES("atomic", peer, 4, MPI_Fetch_and_op, out, in, MPI_INT, peer, 8, MPI_REPLACE, window);
    ACCESSES("get", peer, 4, MPI_Fetch_and_op, NULL, in + 1, MPI_INT, peer, 9, MPI_NO_OP, window);
    ACCESSES("atomic", peer, 4, MPI_Compare_and_swap, out, out + 1, in + 2, MPI_INT, peer, 10, window);
    CALL(MPI_Win_unlock, peer, window);
    CALL(MPI_Barrier, WORLD);

    CALL(MPI_Win_lock_all, 0, window);
    ACCESSES("put", rank, 4, MPI_Rput, out, 1, MPI_INT, rank, 0, 1, MPI_INT, window, &requests[0]);
    ACCESSES("get", peer, 8, MPI_Rget, in, 2, MPI_INT, peer, 4, 2, MPI_INT, window, &requests[1]);
    ACCESSES("accumulate", peer, 4, MPI_Raccumulate, out, 1, MPI_INT, peer, 8, 1, MPI_INT, MPI_MAX, window, &requests[2]);
    CALL(MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
#if MPI_VERSION >= 4
    ACCESSES("put", peer, 8, MPI_Put_c, out, 2, MPI_INT, peer, 12, 2, MPI_INT, window);
#endif
    CALL(MPI_Win_flush_all, window);
    CALL(MPI_Win_sync, window);
    CALL(MPI_Win_unlock_all, window);
}

int main(void) {
    int *memory;
    start();
    peer = 1 - rank;
    CALL(MPI_Win_allocate, 256, 4, MPI_INFO_NULL, WORLD, &memory, &window);
    fences();
    exposures();
    locks();
    CALL(MPI_Win_free, &window);

    // In this window, each rank's own number means the other.
    MPI_Comm reversed;
    CALL(MPI_Comm_split, WORLD, 0, -rank, &reversed);
    CALL(MPI_Win_allocate_shared, 256, 4, MPI_INFO_NULL, reversed, &memory, &window);
    CALL(MPI_Comm_free, &reversed);
    CALL(MPI_Win_fence, 0, window);
    ACCESSES("put", peer, 4, MPI_Put, out, 1, MPI_INT, rank, 0, 1, MPI_INT, window);
    CALL(MPI_Win_fence, 0, window);
    CALL(MPI_Win_free, &window);
    return finish();
}
