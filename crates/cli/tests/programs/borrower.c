// The child of a vfork makes calls in its parent's memory, and never returns from them.
#include "common.h"
#include <sys/wait.h>

NOINLINE void become(const char *program) {
    execlp(program, program, NULL);
    _exit(127);
}

NOINLINE void after(void) { keep(); }

NOINLINE void launch(const char *program) {
    pid_t child = vfork();
    if (child == 0) {
        become(program); // NOLINT(clang-analyzer-unix.Vfork): common, though POSIX forbids it.
    }
    CHECK(waitpid(child, NULL, 0) == child);
    after();
}

int main(void) {
    launch("true");
    launch("./absent");
    return 0;
}
