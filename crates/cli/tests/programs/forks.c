// Usage: forks fork|bare. Parent and child both go on from inside `split`, and make calls at once.
#include "common.h"
#include <string.h>
#include <sys/wait.h>

NOINLINE void before(void) { keep(); }

NOINLINE void in_parent(void) { keep(); }

NOINLINE void in_child(void) { keep(); }

NOINLINE void child_computes(void) { burn_ms(100); }

// _Fork runs no pthread_atfork handlers.
NOINLINE pid_t split(int is_bare) {
    pid_t child = is_bare ? _Fork() : fork();
    for (int turn = 0; turn < 100000; turn++) {
        child == 0 ? in_child() : in_parent();
    }
    return child;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    before();
    pid_t child = split(strcmp(argv[1], "bare") == 0);
    if (child == 0) {
        child_computes();
        return 0;
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child);
    return status != 0;
}
