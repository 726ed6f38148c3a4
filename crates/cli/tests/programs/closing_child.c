// A child closes all descriptors before `exec`, as a launcher's does. With an argument, it works first.
#include "common.h"
#include <sys/wait.h>

int main(int argc, char **argv) {
    (void)argv;
    if (fork() == 0) {
        closefrom(3);
        if (argc > 1) {
            burn_ms(40);
        }
        execlp("true", "true", NULL);
        _exit(1);
    }
    int status = -1;
    CHECK(wait(&status) > 0 && status == 0);
    return 0;
}
