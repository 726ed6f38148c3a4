// Two ranks each read 40 bytes at the shared pointer of a file whose size is the argument.
#include "truth.h"

#include <stdlib.h>

int main(int count, char **words) {
    int in[10];
    MPI_File file;
    CHECK(count == 2);
    start();
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(MPI_File_set_size, file, strtol(words[1], NULL, 10));
    CALL(MPI_Barrier, WORLD);
    MOVES(40, MPI_File_read_ordered, file, in, 10, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, &file);
    return finish();
}
