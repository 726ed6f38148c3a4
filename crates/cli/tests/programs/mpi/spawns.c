// Jobs that grow. A process's first argument is its part, and `rank` is its rank in the whole job.
#include "truth.h"

#include <string.h>

static int data[10];
static char *program;

static MPI_Comm spawn(char *part, int count, MPI_Comm from) {
    MPI_Comm bridge;
    CALL(MPI_Comm_spawn, program, ((char *[]){part, NULL}), count, MPI_INFO_NULL, 0, from, &bridge,
         MPI_ERRCODES_IGNORE);
    return bridge;
}

static void receive(int peer, MPI_Comm communicator) {
    CALL(MPI_Recv, data, 10, MPI_INT, peer, 0, communicator, MPI_STATUS_IGNORE);
}

NOINLINE static void dawdle(void) {
    usleep(100000);
    keep();
}

// Rank 0 spawns ranks 1 and 2, and is late for rank 2. Merged, they spawn rank 3.
static void grow(MPI_Comm bridge) {
    MPI_Comm merged, reversed;
    CALL(MPI_Barrier, bridge);
    if (rank == 0) {
        dawdle();
        SENDS(2, 40, MPI_Send, data, 10, MPI_INT, 1, 0, bridge);
    } else if (rank == 1) {
        SENDS(2, 4, MPI_Send, data, 1, MPI_INT, 1, 0, WORLD);
    } else {
        receive(0, WORLD);
        receive(MPI_ANY_SOURCE, bridge);
    }
    CALL(MPI_Intercomm_merge, bridge, rank > 0, &merged);
    CALL(MPI_Comm_split, merged, 0, -rank, &reversed);
    if (rank == 1) {
        SENDS(0, 8, MPI_Send, data, 2, MPI_INT, 2, 0, reversed);
    } else if (rank == 0) {
        receive(1, reversed);
    }
    MPI_Comm further = spawn("grandchild", 1, merged);
    if (rank == 2) {
        receive(0, further);
    }
    CALL(MPI_Comm_disconnect, &further);
    CALL(MPI_Comm_free, &reversed);
    CALL(MPI_Comm_free, &merged);
    CALL(MPI_Comm_disconnect, &bridge);
}

// Both ranks spawn a worker at once, tell it their rank, and get as many integers back, plus one.
static void hire(void) {
    CALL(MPI_Barrier, WORLD);
    MPI_Comm bridge = spawn("worker", 1, MPI_COMM_SELF);
    MPI_Send(&rank, 1, MPI_INT, 0, 0, bridge);
    receive(0, bridge);
    CALL(MPI_Comm_disconnect, &bridge);
}

// Two spawned worlds, ranks 1 and 2, meet at a port whose name rank 0 passes on.
static void introduce(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm server = spawn("server", 1, WORLD), client = spawn("client", 1, WORLD);
    CALL(MPI_Recv, port, sizeof port, MPI_CHAR, 0, 0, server, MPI_STATUS_IGNORE);
    SENDS(2, sizeof port, MPI_Send, port, sizeof port, MPI_CHAR, 0, 0, client);
    CALL(MPI_Comm_disconnect, &client);
    CALL(MPI_Comm_disconnect, &server);
}

static void meet(MPI_Comm parent) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other;
    if (rank == 1) {
        MPI_Open_port(MPI_INFO_NULL, port);
        SENDS(0, sizeof port, MPI_Send, port, sizeof port, MPI_CHAR, 0, 0, parent);
        CALL(MPI_Comm_accept, port, MPI_INFO_NULL, 0, WORLD, &other);
        receive(0, other);
    } else {
        CALL(MPI_Recv, port, sizeof port, MPI_CHAR, 0, 0, parent, MPI_STATUS_IGNORE);
        CALL(MPI_Comm_connect, port, MPI_INFO_NULL, 0, WORLD, &other);
        SENDS(1, 16, MPI_Send, data, 4, MPI_INT, 0, 0, other);
    }
    CALL(MPI_Comm_disconnect, &other);
    CALL(MPI_Comm_disconnect, &parent);
}

int main(int count, char **words) {
    CHECK(count == 2);
    const char *part = words[1];
    MPI_Comm parent;
    program = words[0];
    start();
    MPI_Comm_get_parent(&parent);
    if (strcmp(part, "grow") == 0) {
        grow(spawn("child", 2, WORLD));
    } else if (strcmp(part, "child") == 0) {
        rank += 1;
        grow(parent);
    } else if (strcmp(part, "grandchild") == 0) {
        rank = 3;
        SENDS(2, 12, MPI_Send, data, 3, MPI_INT, 2, 0, parent);
        CALL(MPI_Comm_disconnect, &parent);
    } else if (strcmp(part, "hire") == 0) {
        hire();
    } else if (strcmp(part, "worker") == 0) {
        receive(0, parent);
        MPI_Send(data, data[0] + 1, MPI_INT, 0, 0, parent);
        CALL(MPI_Comm_disconnect, &parent);
    } else if (strcmp(part, "introduce") == 0) {
        introduce();
    } else {
        rank = strcmp(part, "server") == 0 ? 1 : 2;
        meet(parent);
    }
    return finish();
}
