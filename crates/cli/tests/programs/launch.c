// Usage: launch WAY. Runs `./calls 7` in that way; an "empty" one passes no environment.
#include "common.h"
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char *command[] = {"./calls", "7", NULL};
static char *empty[] = {NULL};
static const char *way;

HELPER int is(const char *name) { return strcmp(way, name) == 0; }

NOINLINE void before(void) { keep(); }

NOINLINE void after(void) { keep(); }

HELPER void replace(void) {
    if (is("execv")) {
        execv(command[0], command);
    } else if (is("execlp")) {
        execlp(command[0], command[0], command[1], NULL);
    } else if (is("execle-empty")) {
        execle(command[0], command[0], command[1], NULL, empty);
    } else if (is("execvp-cleared")) {
        CHECK(clearenv() == 0);
        execvp(command[0], command);
    } else if (is("fexecve-empty")) {
        fexecve(open(command[0], O_RDONLY), command, empty);
    } else if (is("execveat-empty")) {
#if __GLIBC_PREREQ(2, 34)
        execveat(AT_FDCWD, command[0], command, empty, 0);
#else
        syscall(SYS_execveat, AT_FDCWD, command[0], command, empty, 0);
#endif
    } else if (is("syscall-empty")) {
        syscall(SYS_execve, command[0], command, empty);
    }
}

UNTRACED static int spawn(void) {
    pid_t child = -1;
    if (is("system")) {
        return system("./calls 7");
    }
    if (is("popen")) {
        return pclose(popen("./calls 7", "r"));
    }
    if (is("posix_spawn")) {
        CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    } else if (is("posix_spawnp-empty")) {
        CHECK(posix_spawnp(&child, command[0], NULL, NULL, command, empty) == 0);
#if __GLIBC_PREREQ(2, 39)
    } else if (is("pidfd_spawn-empty")) {
        int descriptor = -1;
        siginfo_t info;
        CHECK(pidfd_spawn(&descriptor, command[0], NULL, NULL, command, empty) == 0);
        return waitid(P_PIDFD, descriptor, &info, WEXITED) || info.si_status;
#endif
    } else if (is("vfork-empty")) {
        child = vfork();
        if (child == 0) {
            execve(command[0], command, empty);
            _exit(1);
        }
    }
    int status = 1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    way = argv[1];
    CHECK(execv("./absent", command) == -1);
    before();
    replace();
    CHECK(spawn() == 0);
    after();
    return 0;
}
