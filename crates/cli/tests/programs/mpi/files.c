// MPI-IO, whose libraries make MPI calls of their own.
#include "ledger.h"

int main(void) {
    int out[8] = {1, 2, 3}, in[8];
    MPI_File file;
    MPI_Request request;
    start();
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(MPI_File_set_view, file, 1024L * rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MOVES(32, MPI_File_write_all, file, out, 8, MPI_INT, MPI_STATUS_IGNORE);
    MOVES(4, MPI_File_write_at, file, 8, out, 1, MPI_INT, MPI_STATUS_IGNORE);
    MOVES(8, MPI_File_iwrite_at, file, 9, out, 2, MPI_INT, &request);
    WAIT(&request);
    MOVES(12, MPI_File_write_at_all_begin, file, 11, out, 3, MPI_INT);
    CALL(MPI_File_write_at_all_end, file, out, MPI_STATUS_IGNORE);
    CALL(MPI_File_sync, file);
    CALL(MPI_File_seek, file, 0, MPI_SEEK_SET);
    MOVES(16, MPI_File_read, file, in, 4, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(in[2] == 3);
    MOVES(20, MPI_File_read_at_all, file, 0, in, 5, MPI_INT, MPI_STATUS_IGNORE);
    MOVES(24, MPI_File_iread_at_all, file, 0, in, 6, MPI_INT, &request);
    WAIT(&request);
    CALL(MPI_File_close, &file);
    return finish();
}
