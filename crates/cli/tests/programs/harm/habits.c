// Usage: habits HABIT. Does what a measuring tool may not expect, prints what it sees, and exits
// with 7. `work` is called a known number of times afterwards.
#include "../common.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

// More than a window holds.
enum { MANY = 50000, CROWD = 8, ROUNDS = 10 };

static char self[PATH_MAX];

NOINLINE void work(void) { keep(); }

static void repeat(int times) {
    for (int turn = 0; turn < times; turn++) {
        work();
    }
}

static void *toil(void *unused) {
    repeat(MANY);
    burn_ms(40);
    return unused;
}

static void in_threads(int count, void *(*body)(void *)) {
    pthread_t threads[CROWD];
    for (int index = 0; index < count; index++) {
        CHECK(pthread_create(&threads[index], NULL, body, NULL) == 0);
    }
    for (int index = 0; index < count; index++) {
        CHECK(pthread_join(threads[index], NULL) == 0);
    }
}

static int status_of(pid_t child) {
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

// A thread, a child and the caller toil in turn, which takes each file of the recording.
static void everywhere(void) {
    in_threads(1, toil);
    pid_t child = fork();
    if (child == 0) {
        toil(NULL);
        _exit(0);
    }
    CHECK(status_of(child) == 0);
    toil(NULL);
}

static void closes(void) {
    closefrom(3);
    everywhere();
    for (int count = 0; count < 3; count++) {
        printf("descriptor %d\n", open("/dev/null", O_RDONLY));
    }
}

static void hoards_descriptors(void) {
    int count = 0;
    while (open("/dev/null", O_RDONLY) >= 0) {
        count++;
    }
    printf("%d more descriptors\n", count);
    in_threads(1, toil);
    toil(NULL);
}

NOINLINE void descend(int depth) {
    if (depth > 0) {
        descend(depth - 1);
    }
    keep();
}

static void hoards_memory(void) {
    toil(NULL);
    for (size_t bytes = 1 << 20; bytes >= 4096; bytes /= 2) {
        while (mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
            keep();
        }
    }
    descend(1000);
    burn_ms(40);
}

static void moves(void) {
    CHECK(chdir("/") == 0);
    everywhere();
}

static void stays_briefly(void) { repeat(100); }

static void clears(void) {
    char line[64] = "";
    CHECK(clearenv() == 0);
    everywhere();
    CHECK(fflush(stdout) == 0);
    printf("%d\n", system("./habits brief; echo \"it's\" $0 $# 'a  b'; no-such-command"));
    FILE *pipe = popen("./habits brief", "r");
    CHECK(pipe && fgets(line, sizeof line, pipe));
    printf("%s%d %d %d\n", line, pclose(pipe), system(NULL), environ == NULL);
}

// Works once the file `go` is there, and then renames that to `done`.
static void daemonises(void) {
    char home[PATH_MAX];
    CHECK(getcwd(home, sizeof home) && daemon(0, 0) == 0);
    closefrom(0);
    int folder = open(home, O_DIRECTORY);
    for (int turn = 0; faccessat(folder, "go", F_OK, 0) != 0; turn++) {
        CHECK(turn < 24000 && usleep(5000) == 0);
    }
    everywhere();
    CHECK(renameat(folder, "go", folder, "done") == 0);
}

static void *borrow(void *unused) {
    for (int round = 0; round < 3; round++) {
        pid_t child = vfork();
        if (child == 0) {
            execl("/no/such/file", "habits", NULL);
            execl(self, "habits", "brief", NULL);
            _exit(1);
        }
        CHECK(status_of(child) == 7 << 8);
        repeat(1000);
    }
    return unused;
}

static void vforks(void) { in_threads(CROWD, borrow); }

static void *split(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        pid_t child = fork();
        repeat(child == 0 ? 100 : 5000);
        if (child == 0) {
            _exit(round);
        }
        CHECK(status_of(child) == round << 8);
    }
    return unused;
}

static void forks(void) { in_threads(CROWD, split); }

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t has_started;
static int clean_ups;

static void clean_up(void *unused) {
    (void)unused;
    clean_ups++;
    CHECK(pthread_mutex_unlock(&mutex) == 0);
}

NOINLINE void spin(void) { keep(); }

static void *linger(void *way) {
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    sem_t empty;
    CHECK(sem_init(&empty, 0, 0) == 0 && pthread_mutex_lock(&mutex) == 0);
    pthread_cleanup_push(clean_up, NULL);
    CHECK(sem_post(&has_started) == 0);
    for (;;) {
        if (*(int *)way == 0) {
            pthread_cond_wait(&never, &mutex);
        } else if (*(int *)way == 1) {
            sem_wait(&empty);
        } else if (*(int *)way == 2) {
            sleep(100);
        } else {
            CHECK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL) == 0);
            for (;;) {
                spin();
            }
        }
    }
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancels(void) {
    CHECK(sem_init(&has_started, 0, 0) == 0);
    for (int round = 0; round < 6 * ROUNDS; round++) {
        pthread_t thread;
        void *result = NULL;
        int way = round % 6;
        CHECK(pthread_create(&thread, NULL, linger, &way) == 0 && sem_wait(&has_started) == 0);
        CHECK(usleep(20 * round) == 0 && pthread_cancel(thread) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    printf("%d clean-ups\n", clean_ups);
    everywhere();
}

static void blocks(void) {
    sigset_t all;
    sigset_t seen;
    CHECK(sigfillset(&all) == 0 && sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    struct pollfd signals = {.fd = signalfd(-1, &all, 0), .events = POLLIN};
    everywhere();
    for (int turn = 0; turn < 2; turn++) {
        CHECK((turn ? sigpending(&seen) : sigprocmask(SIG_BLOCK, NULL, &seen)) == 0);
        for (int signal = 1; signal < NSIG; signal++) {
            printf("%d", sigismember(&seen, signal));
        }
        printf("\n");
    }
    printf("%d\n", sigtimedwait(&all, NULL, &(struct timespec){0}));
    printf("%d %d\n", poll(&signals, 1, 0), sigtimedwait(&all, NULL, &(struct timespec){0}));
}

// Waits between two bouts of work, for the end of its input.
static void pauses(void) {
    toil(NULL);
    announce();
    CHECK(getchar() == EOF);
    everywhere();
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*follow)(void);
    } HABITS[] = {
        {"none", everywhere},
        {"brief", stays_briefly},
        {"closes", closes},
        {"hoards-descriptors", hoards_descriptors},
        {"hoards-memory", hoards_memory},
        {"moves", moves},
        {"clears", clears},
        {"daemonises", daemonises},
        {"vforks", vforks},
        {"forks", forks},
        {"cancels", cancels},
        {"blocks", blocks},
        {"pauses", pauses},
    };
    CHECK(count == 2 && realpath(words[0], self));
    for (size_t index = 0; index < sizeof HABITS / sizeof *HABITS; index++) {
        if (strcmp(words[1], HABITS[index].name) == 0) {
            CHECK(printf("%s\n", words[1]) > 0 && fflush(stdout) == 0);
            HABITS[index].follow();
            return 7;
        }
    }
    return 1;
}
