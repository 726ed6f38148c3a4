// A thread that has paused itself forks.
#include "../common.h"

#include <sys/wait.h>
#include <vt_user.h>

int main(void) {
    VT_OFF();
    pid_t child = fork();
    VT_USER_START("hidden");
    VT_USER_END("hidden");
    VT_ON();
    VT_USER_START("shown");
    VT_USER_END("shown");
    CHECK(child == 0 || waitpid(child, NULL, 0) == child);
}
