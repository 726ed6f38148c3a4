// Jobs that never end. Each rank notes its process id before its last call. A second argument says
// how SIGUSR2 ends a rank.
#include "truth.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int data;

NOINLINE static void receive_from(int peer) {
    MPI_Recv(&data, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    keep();
}

NOINLINE static void poll_for(int peer) {
    MPI_Request request;
    MPI_Irecv(&data, 1, MPI_INT, peer, 0, WORLD, &request);
    for (int flag = 0; !flag;) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    }
}

// The short send is complete, although rank 1 does not receive it.
NOINLINE static void swap(void) {
    MPI_Request requests[2];
    MPI_Isend(&rank, 1, MPI_INT, 1, 9, WORLD, &requests[0]);
    MPI_Irecv(&data, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// It looks for a message now and then, but does not wait for one.
NOINLINE static void dawdle(void) {
    MPI_Request request;
    MPI_Irecv(&data, 1, MPI_INT, 0, 0, WORLD, &request);
    for (int flag = 0; !flag; burn_ms(10)) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    }
}

static const char *ending;
static volatile sig_atomic_t is_overdue;

// NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): programs do this.
static void end(int signal) {
    if (strcmp(ending, "exit") == 0) {
        exit(signal);
    } else if (strcmp(ending, "_exit") == 0) {
        _exit(0);
    } else if (strcmp(ending, "abort") == 0) {
        MPI_Abort(WORLD, 1);
    }
    is_overdue = 1;
}
// NOLINTEND(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp)

static void *watch(void *unused) {
    while (!is_overdue) {
        usleep(1000);
    }
    MPI_Abort(WORLD, 1);
    return unused;
}

int main(int count, char **words) {
    CHECK(count >= 2);
    const char *way = words[1];
    pthread_t watchdog;
    ending = count > 2 ? words[2] : "";
    if (strcmp(ending, "watchdog") == 0) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &data);
        find_place();
        CHECK(pthread_create(&watchdog, NULL, watch, NULL) == 0);
    } else {
        start();
    }
    CHECK(signal(SIGUSR2, end) != SIG_ERR);
    int next = (rank + 1) % ranks;
    // Enough to pass a small size limit.
    for (int turn = getenv("CHATTER") ? 20000 : 0; turn > 0; turn--) {
        MPI_Sendrecv_replace(&data, 1, MPI_INT, rank, 5, rank, 5, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    note("{\"rank\": %d, \"pid\": %d}", rank, getpid());
    if (strcmp(way, "receives") == 0) {
        receive_from(next);
    } else if (strcmp(way, "sends") == 0) {
        MPI_Ssend(&data, 1, MPI_INT, next, 0, WORLD);
    } else if (strcmp(way, "collective") == 0) {
        rank == 0 ? (void)MPI_Barrier(WORLD) : receive_from(0);
    } else if (strcmp(way, "mismatch") == 0) {
        rank == 0 ? MPI_Barrier(WORLD) : MPI_Allreduce(&rank, &data, 1, MPI_INT, MPI_SUM, WORLD);
    } else if (strcmp(way, "eager") == 0) {
        rank == 2 ? dawdle() : rank == 1 ? receive_from(0) : swap();
    } else if (strcmp(way, "finalize") == 0 && rank == 1) {
        poll_for(0);
    } else if (strcmp(way, "healthy") == 0) {
        for (;;) {
            usleep(rank * 50000);
            MPI_Barrier(WORLD);
        }
    } else if (strcmp(way, "slow") == 0) {
        // Ranks 0 and 1 would wait for each other, but that rank 2 can still release rank 1.
        rank == 2 ? dawdle() : receive_from(rank == 0 ? 1 : MPI_ANY_SOURCE);
    }
    return finish();
}
