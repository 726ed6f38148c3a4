// Two threads, each with three regions. With -DWITH_MPI it is a rank. An argument picks another end.
#include "../common.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <skewline.h>
#include <string.h>
#include <sys/wait.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static sem_t has_worked;

static void toil(void) {
    for (int round = 0; round < 3; round++) {
        errno = 0;
        skewline_begin("work");
        usleep(20000);
        skewline_end("work");
        CHECK(errno == 0);
    }
}

static void *second(void *stays) {
    toil();
    CHECK(sem_post(&has_worked) == 0);
    while (stays) {
        pause();
    }
    return NULL;
}

int main(int count, char **words) {
    const char *ending = count > 1 ? words[1] : "";
#ifdef WITH_MPI
    MPI_Init(&count, &words);
#endif
    // A plugin's thread that took this signal would end the process.
    sigset_t signals;
    int signal = 0;
    CHECK(sigemptyset(&signals) == 0 && sigaddset(&signals, SIGUSR1) == 0);
    CHECK(pthread_sigmask(SIG_BLOCK, &signals, NULL) == 0 && sem_init(&has_worked, 0, 0) == 0);

    pthread_t thread;
    int stays = strcmp(ending, "stays") == 0;
    CHECK(pthread_create(&thread, NULL, second, stays ? &thread : NULL) == 0);
    toil();
    CHECK(stays ? sem_wait(&has_worked) == 0 : pthread_join(thread, NULL) == 0);
    if (strcmp(ending, "signal") == 0) {
        CHECK(kill(getpid(), SIGUSR1) == 0 && usleep(50000) == 0 && sigwait(&signals, &signal) == 0);
    } else if (strcmp(ending, "_exit") == 0) {
        _exit(0);
    } else if (strcmp(ending, "failed-exec") == 0) {
        CHECK(execl("./absent", "absent", NULL) < 0 && execlp("absent", "absent", NULL) < 0);
    } else if (strcmp(ending, "fork") == 0) {
        pid_t child = fork();
        skewline_mark("forked");
        CHECK(child == 0 || waitpid(child, NULL, 0) == child);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
