/* Usage: cores WAY. It works on two CPUs in turn, or on one, or sleeps very often. */
#define _GNU_SOURCE
#include <papi.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static int cpus[2];

static void work(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
        for (volatile int turn = 0; turn < 100000; turn++) {
        }
    }
}

static void move(void) {
    for (int index = 0; index < 2; index++) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(cpus[index], &only);
        CHECK(sched_setaffinity(0, sizeof only, &only) == 0);
        work();
    }
}

/* An event of the big cores alone must not be scaled up to the whole time. */
static void count(void) {
    int set = PAPI_NULL;
    long long values[3];
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) > 0 && PAPI_create_eventset(&set) == PAPI_OK);
    CHECK(PAPI_add_named_event(set, "task-clock") == PAPI_OK);
    CHECK(PAPI_add_event(set, PAPI_TOT_CYC) == PAPI_OK);
    CHECK(PAPI_add_named_event(set, "r151") == PAPI_OK && PAPI_start(set) == PAPI_OK);
    move();
    CHECK(PAPI_stop(set, values) == PAPI_OK);
    CHECK(values[1] > values[0] / 10 * 9 && values[1] < values[0] / 10 * 11);
    CHECK(values[2] > values[0] / 5 && values[2] < values[0] / 5 * 4);
}

static void doze(void) {
    for (int turn = 0; turn < 251; turn++) {
        struct timespec time = {.tv_nsec = 200000};
        CHECK(nanosleep(&time, NULL) == 0 && poll(NULL, 0, 1) == 0);
        CHECK(pselect(0, NULL, NULL, NULL, &time, NULL) == 0);
    }
}

int main(int argc, char **argv) {
    cpu_set_t allowed;
    CHECK(argc == 2 && sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            cpus[found++] = cpu;
        }
    }
    if (strcmp(argv[1], "list") == 0) {
        printf("%d %d", cpus[0], cpus[1]);
    } else if (strcmp(argv[1], "move") == 0) {
        move();
    } else if (strcmp(argv[1], "count") == 0) {
        count();
    } else if (strcmp(argv[1], "sleep") == 0) {
        doze();
    } else {
        work();
    }
}
