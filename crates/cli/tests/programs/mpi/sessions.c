// Two ranks use two sessions that overlap, and with an argument MPI_Init in between. Rank 0 is late.
#include "truth.h"

#if MPI_VERSION >= 4
static void exchange(MPI_Session session) {
    int data[5] = {0};
    MPI_Group group;
    MPI_Comm all, reversed;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    CALL(MPI_Comm_create_from_group, group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Comm_rank(all, &rank);
    CALL(MPI_Comm_split, all, 0, -rank, &reversed);
    if (rank == 0) {
        usleep(50000);
        SENDS(1, 20, MPI_Send, data, 5, MPI_INT, 0, 0, reversed);
    } else {
        CALL(MPI_Recv, data, 5, MPI_INT, MPI_ANY_SOURCE, 0, reversed, MPI_STATUS_IGNORE);
    }
    CALL(MPI_Comm_free, &reversed);
    CALL(MPI_Comm_free, &all);
    MPI_Group_free(&group);
}

int main(int count, __attribute__((unused)) char **words) {
    MPI_Session first, second;
    CALL(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    exchange(first);
    if (count > 1) {
        start();
        CALL(MPI_Barrier, WORLD);
    }
    CALL(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    CALL(MPI_Session_finalize, &first);
    CHECK(count == 1 || finish() == MPI_SUCCESS);
    exchange(second);
    CALL(MPI_Session_finalize, &second);
    return 0;
}
#endif
