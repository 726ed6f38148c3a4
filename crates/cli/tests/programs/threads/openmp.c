// Thread 1 holds up thread 0 in each scenario. With HYBRID, only rank 1 plays them.
#include "scenarios.h"
#include <omp.h>
#ifdef HYBRID
#include <mpi.h>
#endif

NOINLINE void uneven_region(void) {
#pragma omp parallel num_threads(2) // uneven
    {
        if (omp_get_thread_num() == 1) {
            delay();
        }
        note("uneven_region", omp_get_thread_num(), now_ns(), 0);
    }
    keep();
}

NOINLINE void uneven_loop(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(runtime)
        for (int index = 0; index < 2; index++) {
            if (index == 1) {
                delay();
            }
            note("uneven_loop", omp_get_thread_num(), now_ns(), 0);
        }
        keep();
    }
    keep();
}

NOINLINE void late_arrival(void) {
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
            delay();
        }
        note("late_arrival", omp_get_thread_num(), now_ns(), 0);
#pragma omp barrier
        keep();
    }
    keep();
}

NOINLINE void held_critical(void) {
    static atomic_int step;
#pragma omp parallel num_threads(2)
    {
        int self = omp_get_thread_num();
        await_flag(&step, self == 0);
        long from_ns = now_ns();
#pragma omp critical
        {
            note("held_critical", self, from_ns, now_ns());
            if (self == 1) {
                step = 1;
                delay();
            }
        }
        keep();
    }
    keep();
}

NOINLINE void held_lock(void) {
    static atomic_int step;
    static omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
        int self = omp_get_thread_num();
        await_flag(&step, self == 0);
        CHECK(self == 1 || !omp_test_lock(&lock));
        long from_ns = now_ns();
        omp_set_lock(&lock);
        note("held_lock", self, from_ns, now_ns());
        if (self == 1) {
            step = 1;
            delay();
        }
        omp_unset_lock(&lock);
        keep();
    }
    keep();
}

// Thread 1 takes the task while it idles at the closing barrier.
NOINLINE void stolen_task(void) {
    static atomic_int step;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task
        {
            step = 1;
            delay();
            note("stolen_task", 1, now_ns(), 0);
        }
        await_flag(&step, 1);
        note("stolen_task", 0, now_ns(), 0);
#pragma omp taskwait
        keep();
    }
    keep();
}

NOINLINE void play(void) {
    omp_set_schedule(omp_sched_static, 1);
    uneven_region();
    uneven_loop();
    late_arrival();
    held_critical();
    held_lock();
    stolen_task();
    keep();
}

#ifdef HYBRID
int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &rank);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        play();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
#else
int main(void) {
    play();
    return 0;
}
#endif
