/* The least a sampler can do: take a signal after each millisecond that the first thread spends in
 * user mode, and count it. It is preloaded, and prints the count at exit. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number) {
    (void)number;
    signals++;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = gettid()};
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000000,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int event = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    if (event < 0 || sigaction(SIGPROF, &action, NULL) < 0 ||
        fcntl(event, F_SETOWN_EX, &owner) < 0 || fcntl(event, F_SETSIG, SIGPROF) < 0 ||
        fcntl(event, F_SETFL, O_ASYNC) < 0) {
        perror("cannot start a perf event");
        _exit(1);
    }
}

__attribute__((destructor)) static void stop(void) { printf("%d\n", (int)signals); }
