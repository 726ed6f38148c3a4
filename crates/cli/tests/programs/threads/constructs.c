// Prints what a run of many constructs computes, and how its threads were counted and bound.
#include "scenarios.h"
#include <omp.h>

static long fibonacci(int number) {
    long first = 0;
    long second = 0;
    if (number < 2) {
        return number;
    }
#pragma omp task shared(first) // first half
    first = fibonacci(number - 1);
#pragma omp task shared(second)
    second = fibonacci(number - 2);
#pragma omp taskwait
    return first + second;
}

NOINLINE void tasks(void) {
    long sum = 0;
#pragma omp parallel reduction(task, + : sum)
#pragma omp single
    {
#pragma omp task in_reduction(+ : sum)
        sum += fibonacci(15);
#pragma omp taskloop grainsize(10) shared(sum)
        for (int index = 0; index < 100; index++) {
#pragma omp critical(printing)
            keep();
        }
        omp_event_handle_t event = 0;
#pragma omp task detach(event)
        keep();
        omp_fulfill_event(event);
    }
    printf("tasks %ld\n", sum);
}

NOINLINE void loops(void) {
    long sum = 0;
    long order = 0;
#pragma omp parallel for schedule(dynamic) // whole loop
    for (int index = 0; index < 1000; index++) {
#pragma omp atomic
        sum += index;
    }
#pragma omp parallel for ordered schedule(static, 1)
    for (int index = 0; index < 10; index++) {
#pragma omp ordered
        order = order * 10 + index;
    }
    printf("loops %ld %ld\n", sum, order);
}

NOINLINE void inner(void) {
#pragma omp parallel num_threads(2) // inner region
    delay();
    keep();
}

NOINLINE void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) // outer region
    {
        inner();
        keep();
    }
    keep();
}

NOINLINE void bindings(void) {
#pragma omp parallel for ordered schedule(static, 1)
    for (int index = 0; index < omp_get_max_threads(); index++) {
        cpu_set_t cores;
        CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
#pragma omp ordered
        printf("thread %d of %d on %d cores, place %d\n", omp_get_thread_num(), omp_get_num_threads(),
               CPU_COUNT(&cores), omp_get_place_num());
    }
}

int main(void) {
    tasks();
    loops();
    bindings();
    nested();
    return 0;
}
