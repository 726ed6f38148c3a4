// The parts from which the tests generate parallel programs.
#ifndef PATTERNS_H
#define PATTERNS_H

#include "../common.h"

#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

static int rank, ranks;
static _Thread_local int thread;
static long planted_ns;

HELPER long now_ns(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

HELPER void compute_us(long length) {
    for (long end_ns = now_ns() + length * 1000; now_ns() < end_ns;) {
        for (int turn = 0; turn < 3000; turn++) {
            keep();
        }
    }
}

// Stands in for computing where a job has more ranks than the machine has cores.
HELPER void sleep_us(long length) {
    usleep(length);
    keep();
}

// Takes note of how long the planted delay really is.
#define PLANT(statement)                                                                           \
    do {                                                                                           \
        long start_ns = now_ns();                                                                  \
        statement;                                                                                 \
        planted_ns += now_ns() - start_ns;                                                         \
    } while (0)

HELPER int peer(int other) { return other >= 0 && other < ranks ? other : MPI_PROC_NULL; }

HELPER void send_to(int other) { MPI_Ssend(&rank, 1, MPI_INT, peer(other), 0, MPI_COMM_WORLD); }

HELPER void receive_from(int other) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, peer(other), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

HELPER void ring(void) {
    int value;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, &value, 1, MPI_INT,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

HELPER void halo(void) {
    int values[2];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++) {
        int other = peer(rank - 1 + 2 * side);
        MPI_Irecv(&values[side], 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(&rank, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, statuses);
}

// Up a binary tree and down again.
HELPER void tree(void) {
    int parent = rank == 0 ? -1 : (rank - 1) / 2;
    receive_from(2 * rank + 1);
    receive_from(2 * rank + 2);
    send_to(parent);
    receive_from(parent);
    send_to(2 * rank + 1);
    send_to(2 * rank + 2);
}

HELPER void reduction(void) {
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

// One round of a master, which has no work of its own.
HELPER void hand_out(void) {
    for (int worker = 1; worker < ranks; worker++) {
        send_to(worker);
    }
    for (int worker = 1; worker < ranks; worker++) {
        receive_from(worker);
    }
}

#define LOCKED(statement)                                                                          \
    do {                                                                                           \
        static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;                                  \
        CHECK(pthread_mutex_lock(&mutex) == 0);                                                    \
        statement;                                                                                 \
        CHECK(pthread_mutex_unlock(&mutex) == 0);                                                  \
    } while (0)

#define IN_TEAM(statement)                                                                         \
    _Pragma("omp parallel num_threads(2)") {                                                       \
        thread = omp_get_thread_num();                                                             \
        statement;                                                                                 \
    }

static pthread_barrier_t barrier;

static void *second_thread(void *body) {
    thread = 1;
    ((void (*)(void))body)();
    return NULL;
}

HELPER void in_two_threads(void (*body)(void)) {
    pthread_t second;
    CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
    CHECK(pthread_create(&second, NULL, second_thread, (void *)body) == 0);
    body();
    CHECK(pthread_join(second, NULL) == 0);
}

HELPER void start(void) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
}

HELPER void finish(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (planted_ns > 0) {
        printf("%ld\n", planted_ns);
    }
    MPI_Finalize();
}

#endif
