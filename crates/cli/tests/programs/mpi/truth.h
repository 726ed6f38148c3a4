// An MPI program's own account of what it does, for the test to hold the report against.
// All ranks append to the file `truth`, one JSON object a line.
#ifndef TRUTH_H
#define TRUTH_H

#include "../common.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdarg.h>

static int rank, ranks;

__attribute__((format(printf, 1, 2))) UNTRACED static inline void note(const char *format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    int file = open("truth", O_WRONLY | O_APPEND | O_CREAT, 0644);
    CHECK(write(file, line, length) == length && close(file) == 0);
}

HELPER void note_calls(const char *name, long calls, long bytes) {
    note("{\"name\": \"%s\", \"calls\": %ld, \"bytes\": %ld}", name, calls, bytes);
}

// `to` is a rank of MPI_COMM_WORLD.
HELPER void note_message(const char *kind, int to, long bytes) {
    note("{\"kind\": \"%s\", \"from\": %d, \"to\": %d, \"bytes\": %ld}", kind, rank, to, bytes);
}

// Each of these makes a call that must succeed, and notes it.
#define MOVES(bytes, name, ...) (note_calls(#name, 1, bytes), CHECK(name(__VA_ARGS__) == MPI_SUCCESS))
#define CALL(name, ...) MOVES(0, name, __VA_ARGS__)
#define ACCESSES(kind, to, bytes, name, ...) (note_message(kind, to, bytes), MOVES(bytes, name, __VA_ARGS__))
#define SENDS(to, bytes, name, ...) ACCESSES("send", to, bytes, name, __VA_ARGS__)

#define UNTIL(condition, name, ...)                                                                \
    do {                                                                                           \
        long calls = 0;                                                                            \
        do {                                                                                       \
            CHECK(name(__VA_ARGS__) == MPI_SUCCESS);                                               \
            calls++;                                                                               \
        } while (!(condition));                                                                    \
        note_calls(#name, calls, 0);                                                               \
    } while (0)

#define WORLD MPI_COMM_WORLD
#define WAIT(request) CALL(MPI_Wait, request, MPI_STATUS_IGNORE)

HELPER void find_place(void) {
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
}

HELPER void start(void) {
    CALL(MPI_Init, NULL, NULL);
    find_place();
}

HELPER int finish(void) {
    note_calls("MPI_Finalize", 1, 0);
    return MPI_Finalize();
}

HELPER long now_ns(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
