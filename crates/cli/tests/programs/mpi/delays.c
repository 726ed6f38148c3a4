// In each scenario the last rank is late, by spinning or, with the argument `sleep`, by sleeping.
// The ranks note when they arrive, since a busy machine stretches any planned delay.
#include "truth.h"

#include <string.h>

enum { LONG = 1 << 20 };
static int sleeps, late, data[LONG];
static const char *scenario;
static long arrival_ns;
static MPI_Win window;
static MPI_Group partner;

NOINLINE static void spin(void) { burn_ms(80); }

NOINLINE static void nap(void) {
    for (long end_ns = now_ns() + 150000000; now_ns() < end_ns;) {
        usleep(10000);
    }
}

#define ARRIVE() (rank != late ? (void)0 : sleeps ? nap() : spin(), scenario = __func__, arrival_ns = now_ns())

NOINLINE static void receive(void) {
    MPI_Recv(data, LONG, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    keep();
}

NOINLINE static void late_sender(void) {
    ARRIVE();
    rank == late ? (void)MPI_Send(data, 1, MPI_INT, 0, 0, WORLD) : receive();
    keep();
}

NOINLINE static void second_caller(void) {
    ARRIVE();
    rank == late ? (void)MPI_Ssend(data, 2, MPI_INT, 0, 0, WORLD) : receive();
    keep();
}

NOINLINE static void late_receiver(void) {
    ARRIVE();
    rank == late ? receive() : (void)MPI_Send(data, LONG, MPI_INT, late, 0, WORLD);
    keep();
}

NOINLINE static int has_come(MPI_Request *request) {
    int flag;
    MPI_Test(request, &flag, MPI_STATUS_IGNORE);
    return flag;
}

NOINLINE static void polling(void) {
    MPI_Request request;
    if (rank != late) {
        MPI_Irecv(data, 1, MPI_INT, late, 0, WORLD, &request);
    }
    ARRIVE();
    if (rank == late) {
        MPI_Isend(data, 1, MPI_INT, 0, 0, WORLD, &request);
    }
    while (!has_come(&request)) {
    }
}

NOINLINE static void dozing(void) {
    ARRIVE();
    if (rank == late) {
        MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    for (int flag = 0; !flag; usleep(1000)) {
        MPI_Iprobe(late, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    }
    receive();
}

NOINLINE static void collective(void) {
    ARRIVE();
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_MAX, WORLD);
    keep();
}

NOINLINE static void late_root(void) {
    MPI_Request request;
    if (rank != late) {
        MPI_Ibcast(data, 1, MPI_INT, late, WORLD, &request);
    }
    ARRIVE();
    if (rank == late) {
        MPI_Ibcast(data, 1, MPI_INT, late, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

NOINLINE static void fence(void) {
    ARRIVE();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    keep();
}

NOINLINE static void late_origin(void) {
    rank == late ? MPI_Win_start(partner, 0, window) : MPI_Win_post(partner, 0, window);
    ARRIVE();
    rank == late ? MPI_Win_complete(window) : MPI_Win_wait(window);
    keep();
}

NOINLINE static void late_target(void) {
    ARRIVE();
    if (rank == late) {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(partner, 0, window);
        MPI_Win_complete(window);
    }
    keep();
}

NOINLINE static void held_lock(void) {
    if (rank == late) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
        ARRIVE();
    } else {
        receive();
        ARRIVE();
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    }
    MPI_Win_unlock(0, window);
    keep();
}

int main(int count, char **words) {
    // All ranks take part in the first three, and only the first and the last in the others.
    void (*const scenarios[])(void) = {collective, late_root, fence, late_sender, second_caller, late_receiver,
                                    polling, dozing, late_origin, late_target, held_lock};
    int *memory;
    MPI_Group all;
    start();
    sleeps = count > 1 && strcmp(words[1], "sleep") == 0;
    late = ranks - 1;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, (int[]){late - rank}, &partner);
    MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        // The late rank starts its delay only when the others have left the scenario before.
        MPI_Barrier(WORLD);
        MPI_Gather(&rank, 1, MPI_INT, data, 1, MPI_INT, late, WORLD);
        if (index < 3 || rank == 0 || rank == late) {
            scenarios[index]();
            note("{\"name\": \"%s\", \"rank\": %d, \"time_ns\": %ld}", scenario, rank, arrival_ns);
        }
    }
    MPI_Win_free(&window);
    return finish();
}
