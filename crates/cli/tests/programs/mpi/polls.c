// Ten million tests of a receive that nobody answers. With an argument, it is then killed.
#include "truth.h"

#include <signal.h>

int main(int count, char **words) {
    int in, flag;
    MPI_Request request;
    start();
    CALL(MPI_Irecv, &in, 1, MPI_INT, 0, 0, WORLD, &request);
    for (int turn = 0; turn < 10000000; turn++) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    }
    if (count > 1 && *words[1]) {
        raise(SIGKILL);
    }
    CALL(MPI_Cancel, &request);
    WAIT(&request);
    return finish();
}
