// Uses the OpenMP construct that the argument names, none of which the runtime tells of in full.
#include "scenarios.h"
#include <string.h>

// Another thread runs a task for 80 ms, and this one waits for it by a dependence.
static void depend(int is_undeferred_task) {
    static atomic_int has_begun;
    static int data;
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task depend(out : data)
        {
            has_begun = 1;
            usleep(80000);
            data = 1;
        }
        await_flag(&has_begun, 1);
        if (is_undeferred_task) {
#pragma omp task if (0) depend(in : data)
            keep();
        } else {
#pragma omp taskwait depend(in : data)
        }
        CHECK(data == 1);
    }
}

static void doacross(void) {
    int sums[8] = {1};
#pragma omp parallel for ordered(1) num_threads(2)
    for (int index = 1; index < 8; index++) {
#pragma omp ordered depend(sink : index - 1)
        sums[index] = sums[index - 1] + 1;
#pragma omp ordered depend(source)
    }
    CHECK(sums[7] == 8);
}

static void teams(void) {
#pragma omp teams num_teams(1)
    {
        delay();
        keep();
    }
}

static void serial(int is_parallel) {
#pragma omp parallel if (is_parallel)
    {
        delay();
        keep();
    }
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    if (strcmp(arguments[1], "doacross") == 0) {
        doacross();
    } else if (strcmp(arguments[1], "teams") == 0) {
        teams();
    } else if (strcmp(arguments[1], "serial") == 0) {
        serial(count > 2);
    } else {
        depend(strcmp(arguments[1], "task") == 0);
    }
}
