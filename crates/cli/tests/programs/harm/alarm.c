// An alarm must end each sleep, although its handler works for a while with all signals blocked.
#include "../common.h"

#include <errno.h>
#include <signal.h>
#include <sys/select.h>

static void on_alarm(int signal) {
    for (volatile int turn = signal; turn < 2000000; turn++) {
    }
}

int main(void) {
    struct sigaction action = {.sa_handler = on_alarm};
    sigset_t none;
    CHECK(sigfillset(&action.sa_mask) == 0 && sigemptyset(&none) == 0);
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    ualarm(100000, 100000);
    CHECK(sleep(1000) > 0);
    CHECK(pause() == -1 && errno == EINTR);
    CHECK(pselect(0, NULL, NULL, NULL, NULL, &none) == -1 && errno == EINTR);
}
