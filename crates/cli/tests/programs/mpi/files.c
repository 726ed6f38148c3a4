// MPI-IO, whose libraries make MPI calls of their own.
#include "truth.h"

// Each read asks for 400 bytes of a file that has 100.
static void short_reads(void) {
    int in[100];
    MPI_File file;
    MPI_Datatype sparse;
    CALL(MPI_File_open, WORLD, "short", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(MPI_File_set_size, file, 100);
    CALL(MPI_Barrier, WORLD);
    MOVES(98, MPI_File_read_at, file, 2, in, 100, MPI_INT, MPI_STATUS_IGNORE);
    MOVES(0, MPI_File_read_at, file, 200, in, 100, MPI_INT, MPI_STATUS_IGNORE);
    MOVES(80, MPI_File_read_at_all, file, 20, in, 100, MPI_INT, MPI_STATUS_IGNORE);
// Open MPI 4.1 never completes these.
#ifndef OPEN_MPI
    MPI_Request request;
    MOVES(90, MPI_File_iread_at, file, 10, in, 100, MPI_INT, &request);
    WAIT(&request);
    MOVES(70, MPI_File_read_at_all_begin, file, 30, in, 100, MPI_INT);
    CALL(MPI_File_read_at_all_end, file, in, MPI_STATUS_IGNORE);
#endif

    // The view has every fourth integer from byte 8 on, of which the file holds six.
    MPI_Type_create_resized(MPI_INT, 0, 16, &sparse);
    MPI_Type_commit(&sparse);
    CALL(MPI_File_set_view, file, 8, MPI_INT, sparse, "native", MPI_INFO_NULL);
    CALL(MPI_File_seek, file, 1, MPI_SEEK_SET);
    MOVES(20, MPI_File_read_all, file, in, 100, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_File_set_size, file, 50);
    CALL(MPI_Barrier, WORLD);
    MOVES(12, MPI_File_read_at_all, file, 0, in, 4, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, &file);
}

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
    short_reads();
    return finish();
}
