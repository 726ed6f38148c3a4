// A library's way to clean up: attributes whose destructors communicate, on two ranks.
#include "truth.h"

NOINLINE static int say_goodbye(MPI_Comm communicator, int key, void *value, void *extra) {
    (void)communicator, (void)key, (void)value, (void)extra;
    int out[3] = {0}, in[3];
    MPI_Request request;
    CALL(MPI_Irecv, in, 3, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    if (rank == 1) {
        usleep(100000);
    }
    SENDS(1 - rank, 12, MPI_Send, out, 3, MPI_INT, 1 - rank, 0, WORLD);
    WAIT(&request);
    keep();
    return MPI_SUCCESS;
}

int main(void) {
    int key;
    MPI_Comm copy;
    start();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
    CALL(MPI_Comm_dup, WORLD, &copy);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    CALL(MPI_Comm_free, &copy);
    return finish();
}
