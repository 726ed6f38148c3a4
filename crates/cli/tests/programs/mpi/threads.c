// Threads that call MPI at once on two ranks, and complete one another's requests.
#include "truth.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 20 };

static struct Strand {
    pthread_t thread;
    MPI_Comm communicator;
    MPI_Request last;
    int tag, in;
} strands[THREADS];

static void *converse(void *argument) {
    struct Strand *strand = argument;
    int peer = 1 - rank, in[ROUNDS];
    MPI_Request requests[2 * ROUNDS];
    MPI_Comm own;
    CALL(MPI_Comm_dup, strand->communicator, &own);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm communicator = round % 2 ? own : WORLD;
        CALL(MPI_Irecv, &in[round], 1, MPI_INT, MPI_ANY_SOURCE, strand->tag, communicator, &requests[round]);
        SENDS(peer, 4, MPI_Isend, &strand->tag, 1, MPI_INT, peer, strand->tag, communicator, &requests[ROUNDS + round]);
    }
    for (int index = 0; index < 2 * ROUNDS; index++) {
        WAIT(&requests[index]);
    }
    CALL(MPI_Barrier, own);
    CALL(MPI_Irecv, &strand->in, 1, MPI_INT, peer, MPI_ANY_TAG, own, &strand->last);
    SENDS(peer, 4, MPI_Send, in, 1, MPI_INT, peer, 9, own);
    return NULL;
}

int main(void) {
    int level;
    CALL(MPI_Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    CHECK(level == MPI_THREAD_MULTIPLE);
    find_place();
    for (int index = 0; index < THREADS; index++) {
        strands[index].tag = index;
        CALL(MPI_Comm_dup, WORLD, &strands[index].communicator);
    }
    for (int turn = 0; turn < THREADS; turn++) {
        struct Strand *strand = &strands[rank ? turn : THREADS - 1 - turn];
        CHECK(pthread_create(&strand->thread, NULL, converse, strand) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_join(strands[index].thread, NULL) == 0);
        WAIT(&strands[index].last);
    }
    return finish();
}
