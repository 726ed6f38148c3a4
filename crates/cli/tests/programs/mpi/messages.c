// Point-to-point in every form, on two ranks that both do the same.
#include "truth.h"

#define IGNORE MPI_STATUS_IGNORE
enum { MANY = 600, LONG = 1 << 18 };
static int peer, flag, out[LONG], in[LONG];
static MPI_Request requests[MANY];
static MPI_Status status, statuses[MANY];

static void post(int index, int source, int tag) {
    CALL(MPI_Irecv, in + 16L * index, 16, MPI_INT, source, tag, WORLD, &requests[index]);
}

static void send(int count, int tag) { SENDS(peer, 4L * count, MPI_Send, out, count, MPI_INT, peer, tag, WORLD); }

static void wait_for(int count) { CALL(MPI_Waitall, count, requests, statuses); }

static void modes(void) {
    for (int tag = 0; tag < 8; tag++) {
        post(tag, peer, tag);
    }
    CALL(MPI_Barrier, WORLD);
    send(0, 0);
    SENDS(peer, 4, MPI_Ssend, out, 1, MPI_INT, peer, 1, WORLD);
    SENDS(peer, 8, MPI_Rsend, out, 2, MPI_INT, peer, 2, WORLD);
    SENDS(peer, 12, MPI_Bsend, out, 3, MPI_INT, peer, 3, WORLD);
    SENDS(peer, 16, MPI_Isend, out, 4, MPI_INT, peer, 4, WORLD, &requests[8]);
    SENDS(peer, 20, MPI_Issend, out, 5, MPI_INT, peer, 5, WORLD, &requests[9]);
    SENDS(peer, 24, MPI_Irsend, out, 6, MPI_INT, peer, 6, WORLD, &requests[10]);
    SENDS(peer, 28, MPI_Ibsend, out, 7, MPI_INT, peer, 7, WORLD, &requests[11]);
    wait_for(12);
    SENDS(peer, 4L * LONG, MPI_Sendrecv, out, LONG, MPI_INT, peer, 8, in, LONG, MPI_INT, peer, 8, WORLD, IGNORE);
    SENDS(peer, 36, MPI_Sendrecv_replace, in, 9, MPI_INT, peer, 9, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_SOURCE == peer && status.MPI_TAG == 9);
    SENDS(rank, 4, MPI_Sendrecv, out, 1, MPI_INT, 0, 0, in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, IGNORE);
}

static void nobody(void) {
    CALL(MPI_Send, out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CALL(MPI_Recv, in, 1, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, WORLD, IGNORE);
    CALL(MPI_Probe, MPI_PROC_NULL, 0, WORLD, IGNORE);
    CALL(MPI_Isend, out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    post(1, MPI_PROC_NULL, 0);
    wait_for(2);
    // A shift along a line that has two ends.
    if (rank == 0) {
        SENDS(1, 4, MPI_Sendrecv, out, 1, MPI_INT, 1, 0, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    } else {
        CALL(MPI_Sendrecv, out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    }
}

// The second type may get the handle of the first.
static void derived_types(void) {
    for (int blocks = 2; blocks < 4; blocks++) {
        MPI_Datatype strided;
        MPI_Type_vector(blocks, 2, 100, MPI_INT, &strided);
        MPI_Type_commit(&strided);
        SENDS(peer, 16L * blocks, MPI_Isend, out, 2, strided, peer, 0, WORLD, &requests[0]);
        MPI_Type_free(&strided);
        CALL(MPI_Recv, in, 16, MPI_INT, peer, 0, WORLD, IGNORE);
        WAIT(&requests[0]);
    }
}

// Each way of completing requests gets wildcards with tags that nothing else uses.
static void completions(void) {
    for (int way = 0; way < 9; way++) {
        int left = 3, done, indices[4];
        requests[0] = MPI_REQUEST_NULL;
        for (int index = 1; index < 4; index++) {
            post(index, MPI_ANY_SOURCE, MPI_ANY_TAG);
        }
        for (int index = 1; index < 4; index++) {
            send(index, 100 + 10 * way + index);
        }
        switch (way) {
        case 0:
            for (; left > 0; left--) {
                WAIT(&requests[left]);
            }
            break;
        case 1:
            for (; left > 0; left--) {
                UNTIL(flag, MPI_Test, &requests[left], &flag, IGNORE);
            }
            break;
        case 2:
            CALL(MPI_Waitall, 4, requests, MPI_STATUSES_IGNORE);
            break;
        case 3:
            UNTIL(flag, MPI_Testall, 4, requests, &flag, statuses);
            CHECK(statuses[3].MPI_TAG == 133);
            break;
        case 4:
            UNTIL(done == MPI_UNDEFINED, MPI_Waitany, 4, requests, &done, IGNORE);
            break;
        case 5:
            UNTIL(flag && done == MPI_UNDEFINED, MPI_Testany, 4, requests, &done, &flag, &status);
            break;
        case 6:
            UNTIL(done == MPI_UNDEFINED, MPI_Waitsome, 4, requests, &done, indices, MPI_STATUSES_IGNORE);
            break;
        case 7:
            UNTIL(done == MPI_UNDEFINED, MPI_Testsome, 4, requests, &done, indices, statuses);
            break;
        default:
            UNTIL(flag, MPI_Request_get_status, requests[3], &flag, &status);
            wait_for(4);
        }
    }
    for (int index = 0; index < MANY; index++) {
        post(index, peer, MPI_ANY_TAG);
    }
    for (int index = 0; index < MANY; index++) {
        send(1, 1000 + index);
    }
    CALL(MPI_Waitall, MANY, requests, MPI_STATUSES_IGNORE);
}

static void probes(void) {
    MPI_Message message;
    for (int tag = 20; tag < 24; tag++) {
        SENDS(peer, 4, MPI_Bsend, out, 1, MPI_INT, peer, tag, WORLD);
    }
    CALL(MPI_Probe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CALL(MPI_Probe, peer, 20, WORLD, IGNORE);
    CALL(MPI_Recv, in, 1, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, WORLD, IGNORE);
    UNTIL(flag, MPI_Iprobe, peer, MPI_ANY_TAG, WORLD, &flag, IGNORE);
    CALL(MPI_Recv, in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
    CALL(MPI_Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, IGNORE);
    CALL(MPI_Mrecv, in, 1, MPI_INT, &message, IGNORE);
    UNTIL(flag, MPI_Improbe, peer, 23, WORLD, &flag, &message, IGNORE);
    CALL(MPI_Imrecv, in, 1, MPI_INT, &message, &requests[0]);
    WAIT(&requests[0]);
}

// A cancelled receive must not take the message of the one after it.
static void cancellations(void) {
    CALL(MPI_Barrier, WORLD);
    post(0, peer, 30);
    post(1, MPI_ANY_SOURCE, 30);
    post(2, peer, 30);
    for (int index = 0; index < 3; index++) {
        CALL(MPI_Cancel, &requests[index]);
    }
    wait_for(2);
    CHECK(MPI_Test_cancelled(&statuses[0], &flag) == MPI_SUCCESS && flag);
    CALL(MPI_Request_free, &requests[2]);
    CALL(MPI_Barrier, WORLD);
    post(0, peer, 30);
    SENDS(peer, 4, MPI_Issend, out, 1, MPI_INT, peer, 30, WORLD, &requests[1]);
    WAIT(&requests[1]);
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_Cancel, &requests[0]);
    CALL(MPI_Wait, &requests[0], &status);
    CHECK(MPI_Test_cancelled(&status, &flag) == MPI_SUCCESS && !flag);

    SENDS(peer, 4, MPI_Isend, out, 1, MPI_INT, peer, 31, WORLD, &requests[0]);
    CALL(MPI_Request_free, &requests[0]);
    CALL(MPI_Recv, in, 1, MPI_INT, peer, 31, WORLD, IGNORE);
}

static void free_requests(int count) {
    for (int index = 0; index < count; index++) {
        CALL(MPI_Request_free, &requests[index]);
    }
}

static void persistent(void) {
    CALL(MPI_Recv_init, in, 4, MPI_INT, MPI_ANY_SOURCE, 40, WORLD, &requests[0]);
    CALL(MPI_Recv_init, in + 4, 4, MPI_INT, peer, 41, WORLD, &requests[1]);
    CALL(MPI_Recv_init, in + 8, 4, MPI_INT, peer, 42, WORLD, &requests[2]);
    CALL(MPI_Recv_init, in + 12, 4, MPI_INT, peer, 43, WORLD, &requests[3]);
    CALL(MPI_Send_init, out, 1, MPI_INT, peer, 40, WORLD, &requests[4]);
    CALL(MPI_Ssend_init, out, 2, MPI_INT, peer, 41, WORLD, &requests[5]);
    CALL(MPI_Bsend_init, out, 3, MPI_INT, peer, 42, WORLD, &requests[6]);
    CALL(MPI_Rsend_init, out, 4, MPI_INT, peer, 43, WORLD, &requests[7]);
    for (int round = 0; round < 3; round++) {
        CALL(MPI_Startall, 4, requests);
        CALL(MPI_Barrier, WORLD);
        for (int count = 1; count <= 4; count++) {
            SENDS(peer, 4L * count, MPI_Start, &requests[3 + count]);
        }
        wait_for(8);
        wait_for(8);
    }
    free_requests(8);
}

#if MPI_VERSION >= 4
static void version_4(void) {
    // Items of no size let a count pass 32 bits without the memory for it.
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    CALL(MPI_Irecv_c, in, 16, MPI_INT, peer, 50, WORLD, &requests[0]);
    SENDS(peer, 0, MPI_Send_c, out, (1L << 32) + 1, empty, peer, 50, WORLD);
    SENDS(peer, 8, MPI_Isend_c, out, 2, MPI_INT, peer, 51, WORLD, &requests[1]);
    CALL(MPI_Recv_c, in + 16, 2, MPI_INT, MPI_ANY_SOURCE, 51, WORLD, IGNORE);
    wait_for(2);
    SENDS(peer, 12, MPI_Sendrecv_c, out, 3, MPI_INT, peer, 52, in, 3, MPI_INT, peer, 52, WORLD, IGNORE);
    SENDS(peer, 16, MPI_Isendrecv, out, 4, MPI_INT, peer, 53, in, 4, MPI_INT, peer, 53, WORLD, &requests[0]);
    WAIT(&requests[0]);

    CALL(MPI_Psend_init, out, 4, 5, MPI_INT, peer, 54, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(MPI_Precv_init, in, 4, 5, MPI_INT, peer, 54, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        SENDS(peer, 80, MPI_Startall, 2, requests);
        CALL(MPI_Pready, 0, requests[0]);
        CALL(MPI_Pready_range, 1, 3, requests[0]);
        UNTIL(flag, MPI_Parrived, requests[1], 0, &flag);
        wait_for(2);
    }
    free_requests(2);
}
#endif

int main(void) {
    static char buffer[1 << 16];
    start();
    peer = 1 - rank;
    MPI_Buffer_attach(buffer, sizeof buffer);
    modes();
    nobody();
    derived_types();
    completions();
    probes();
    cancellations();
    persistent();
#if MPI_VERSION >= 4
    version_4();
#endif
    return finish();
}
