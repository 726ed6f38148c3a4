// Rank 1 is late in each scenario, and rank 0 waits for it without completing a message.
#include "truth.h"

static int data[1 << 16];

NOINLINE static void be_late(void) {
    usleep(100000);
    keep();
}

NOINLINE static void status(void) {
    MPI_Request request;
    if (rank == 1) {
        be_late();
        MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    for (int flag = 0; !flag;) {
        MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    keep();
}

#if MPI_VERSION >= 4
NOINLINE static void partitions(int polls) {
    MPI_Request request;
    rank == 1 ? MPI_Psend_init(data, 2, 4, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request)
              : MPI_Precv_init(data, 2, 4, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Pready(0, request);
        be_late();
        MPI_Pready(1, request);
    }
    for (int flag = rank == 1 || !polls; !flag;) {
        MPI_Parrived(request, 1, &flag);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}
#endif

// The target answers only once it is back in MPI.
NOINLINE static void one_sided(void) {
    static int exposed[1 << 16];
    MPI_Win window;
    MPI_Request request;
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        be_late();
    } else {
        usleep(10000);
        MPI_Rget(data, 1 << 16, MPI_INT, 1, 0, 1 << 16, MPI_INT, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(void) {
    start();
    MPI_Barrier(WORLD);
    status();
#if MPI_VERSION >= 4
    partitions(1);
    partitions(0);
#endif
    one_sided();
    return finish();
}
