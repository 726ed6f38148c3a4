// Two ranks with threads. The argument says what holds the job up:
//   worker: one member of rank 1's team.   late: rank 0, before it makes the thread that sends.
//   lock: rank 0 receives with a lock that its sender needs, so the job never ends.
#include "../common.h"

#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int rank;

NOINLINE static void common(void) { burn_ms(10); }

NOINLINE static void slow_worker(void) { burn_ms(150); }

NOINLINE static void prepare(void) { burn_ms(400); }

NOINLINE static void *send(void *unused) {
    pthread_mutex_lock(&lock);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    pthread_mutex_unlock(&lock);
    return unused;
}

NOINLINE static void receive(void) {
    int data = 0;
    MPI_Recv(&data, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    keep();
}

static void steps(void) {
    for (int step = 0; step < 4; step++) {
#pragma omp parallel num_threads(2)
        {
            common();
            if (rank == 1 && omp_get_thread_num() == 1) {
                slow_worker();
            }
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int count, char **words) {
    CHECK(count == 2);
    int level = 0;
    pthread_t sender;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(words[1], "worker") == 0) {
        steps();
    } else if (rank == 1) {
        receive();
    } else if (strcmp(words[1], "late") == 0) {
        prepare();
        CHECK(pthread_create(&sender, NULL, send, NULL) == 0);
        pthread_join(sender, NULL);
    } else {
        pthread_mutex_lock(&lock);
        CHECK(pthread_create(&sender, NULL, send, NULL) == 0);
        announce();
        receive();
    }
    return MPI_Finalize();
}
