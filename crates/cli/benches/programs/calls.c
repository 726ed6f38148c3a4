/* Usage: calls DEPTH. Two ranks make MPI calls from that many frames deep, in batches by turns through
 * Skewline and past it. Rank 0 prints the mean picoseconds of a call in a ping-pong, both ways, and of
 * an empty poll, through Skewline and through the least wrapper that counts it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 200, TRIPS = 2500, POLLS = 50000 };

struct Calls {
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *receive;
    __typeof__(MPI_Testany) *test;
};

static struct Calls ways[2] = {{MPI_Send, MPI_Recv, MPI_Testany}};
static __typeof__(MPI_Testany) *volatile real_test;
static int rank;

static _Thread_local volatile struct {
    void *site, *frame;
    long polls;
} least;

__attribute__((noinline)) static int count_test(int count, MPI_Request *requests, int *index,
                                                int *flag, MPI_Status *status) {
    void *site = __builtin_return_address(0);
    if (least.site != site || least.frame != (void *)&site) {
        least.site = site;
        least.frame = __builtin_frame_address(0);
    }
    int result = real_test(count, requests, index, flag, status);
    least.polls += *flag == 0;
    return result;
}

static double ping_pong(const struct Calls *way) {
    double value = 0;
    double start_s = MPI_Wtime();
    for (int trip = 0; trip < 2 * TRIPS; trip++) {
        if (trip % 2 == rank) {
            way->send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            way->receive(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return (MPI_Wtime() - start_s) / (4.0 * TRIPS);
}

static double poll(const struct Calls *way, MPI_Request *request) {
    int index = 0;
    int flag = 0;
    double start_s = MPI_Wtime();
    for (int turn = 0; turn < POLLS; turn++) {
        way->test(1, request, &index, &flag, MPI_STATUS_IGNORE);
    }
    return (MPI_Wtime() - start_s) / POLLS;
}

static void measure(void) {
    double sums_s[4] = {0};
    MPI_Request request;
    for (int batch = 0; batch < 2 * BATCHES; batch++) {
        sums_s[batch % 2] += ping_pong(&ways[batch % 2]);
    }
    MPI_Irecv(NULL, 0, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &request);
    for (int batch = 0; batch < 2 * BATCHES; batch++) {
        sums_s[2 + batch % 2] += poll(&ways[batch % 2], &request);
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; rank == 0 && index < 4; index++) {
        printf("%.0f\n", sums_s[index] * 1e12 / BATCHES);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is what is measured.
__attribute__((noinline)) static void descend(long depth) {
    depth > 0 ? descend(depth - 1) : measure();
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    void *library = dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD);
    real_test = dlsym(library, "PMPI_Testany");
    ways[1] = (struct Calls){dlsym(library, "PMPI_Send"), dlsym(library, "PMPI_Recv"), count_test};
    descend(strtol(argv[1], NULL, 10));
    MPI_Finalize();
    return 0;
}
