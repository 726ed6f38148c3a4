// Rank 1 is late once, and then fills its timeline while rank 0 waits. Messages follow, also by a
// request from before that.
#include "truth.h"

NOINLINE void tiny(void) { keep(); }

int main(void) {
    int value = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    start();
    CALL(MPI_Barrier, WORLD);
    if (rank == 0) {
        CALL(MPI_Send, &value, 0, MPI_INT, 1, 2, WORLD);
        note_message("send", 1, 0);
        CALL(MPI_Recv, &value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        CALL(MPI_Send, &value, 0, MPI_INT, 1, 2, WORLD);
        note_message("send", 1, 0);
        for (int turn = 0; turn < 200; turn++) {
            CALL(MPI_Recv, &value, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        }
    } else {
        CALL(MPI_Send_init, &value, 1, MPI_INT, 0, 1, WORLD, &request);
        CALL(MPI_Recv, &value, 0, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
        burn_ms(200);
        SENDS(0, 4, MPI_Send, &value, 1, MPI_INT, 0, 0, WORLD);
        CALL(MPI_Recv, &value, 0, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
        for (int turn = 0; turn < 100; turn++) {
            for (int call = 0; call < 30000; call++) {
                tiny();
            }
            SENDS(0, 4, MPI_Send, &value, 1, MPI_INT, 0, 0, WORLD);
            SENDS(0, 4, MPI_Start, &request);
            WAIT(&request);
        }
        CALL(MPI_Request_free, &request);
    }
    return finish();
}
