// Usage: hot SCENARIO. Calls short functions very often, with one hazard in each scenario.
#include "../common.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <skewline.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

NOINLINE void tiny(void) { keep(); }
NOINLINE void rare(void) { keep(); }

NOINLINE void loop(long calls) {
    for (long call = 0; call < calls; call++) {
        tiny();
    }
    rare();
}

NOINLINE void slow(void) {
    for (long end_us = thread_cpu_us() + 50; thread_cpu_us() < end_us;) {
    }
}

// Each level calls `rare` once in a thousand, on its way back up.
NOINLINE void descend(long depth, void (*at_bottom)(void)) {
    depth > 1 ? descend(depth - 1, at_bottom) : at_bottom();
    if (depth % 1000 == 0) {
        rare();
    }
    keep();
}

static jmp_buf target;
UNTRACED static void jump(void) { longjmp(target, 1); }
UNTRACED static void nothing(void) {}

NOINLINE void jumps(void) {
    for (volatile int turn = 0; turn < 500; turn++) {
        if (setjmp(target) == 0) {
            descend(37, jump);
        }
    }
    rare();
}

static pid_t child;
UNTRACED static void fork_plainly(void) { child = fork(), loop(5000); }
UNTRACED static void fork_rawly(void) { child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), loop(5000); }

HELPER void forks(void (*how)(void)) {
    int status = 0;
    loop(5000);
    descend(5000, how);
    CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

UNTRACED static void *worker(void *calls) { return loop((long)calls), NULL; }

// Later threads take over the state of earlier ones, and every other one makes few calls.
HELPER void threads(long calls) {
    for (int round = 0; round < 10; round++) {
        pthread_t all[4];
        for (int index = 0; index < 4; index++) {
            CHECK(pthread_create(&all[index], NULL, worker, (void *)(round % 2 ? 10 : calls)) == 0);
        }
        for (int index = 0; index < 4; index++) {
            CHECK(pthread_join(all[index], NULL) == 0);
        }
    }
}

static volatile long handled;
UNTRACED static void on_alarm(int signal) { (void)signal, tiny(), handled++; }

HELPER void signals(void) {
    long calls = 5000;
    loop(calls);
    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
    for (; handled < 200; calls++) {
        tiny();
    }
    CHECK(signal(SIGALRM, SIG_IGN) != SIG_ERR);
    printf("%ld\n", calls + handled);
}

HELPER void reload(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library != NULL);
    void (*work)(void) = ((void (*(*)(void))(void))dlsym(library, "entry"))();
    for (int call = 0; call < 5000; call++) {
        work();
    }
    CHECK(dlclose(library) == 0);
}

// More functions than the first window of counts holds, spread so that some share a shortcut.
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define FIFTY(X, n) TEN(X, n##0) TEN(X, n##1) TEN(X, n##2) TEN(X, n##3) TEN(X, n##4)
#define ALL(X) FIFTY(X, 1) FIFTY(X, 2) FIFTY(X, 3) FIFTY(X, 4) FIFTY(X, 5) FIFTY(X, 6) FIFTY(X, 7) FIFTY(X, 8)
#define DEFINE(n) NOINLINE __attribute__((aligned(256))) void f##n(void) { keep(); }
#define NAME(n) f##n,
ALL(DEFINE)
static void (*const many[])(void) = {ALL(NAME)};

// The last ten stay cold.
UNTRACED static void *call_many(void *unused) {
    for (int round = 0; round < 3000; round++) {
        for (int index = 0; index < (round < 10 ? 400 : 390); index++) {
            many[index]();
        }
    }
    return unused;
}

int main(int count, char **words) {
    CHECK(count >= 2);
    long size = count > 2 ? strtol(words[2], NULL, 10) : 0;
#define SCENARIO(name) (strcmp(words[1], name) == 0)
    if (SCENARIO("loop")) {
        loop(size);
    } else if (SCENARIO("burn")) {
        loop(size);
        burn_ms(200);
    } else if (SCENARIO("slow")) {
        for (int call = 0; call < 2000; call++) {
            slow();
        }
    } else if (SCENARIO("recursion")) {
        descend(20000, nothing);
        rare();
    } else if (SCENARIO("jumps")) {
        jumps();
    } else if (SCENARIO("fork")) {
        forks(fork_plainly);
    } else if (SCENARIO("clone")) {
        forks(fork_rawly);
    } else if (SCENARIO("threads")) {
        threads(size);
    } else if (SCENARIO("signals")) {
        signals();
    } else if (SCENARIO("killed")) {
        loop(size);
        (void)raise(SIGKILL);
    } else if (SCENARIO("wait")) {
        loop(size);
        announce();
        (void)getchar();
    } else if (SCENARIO("pause")) {
        loop(5000);
        skewline_pause();
        loop(5000);
        skewline_resume();
        loop(5000);
    } else if (SCENARIO("regions")) {
        for (long turn = 0; turn < size; turn++) {
            skewline_begin("outer");
            tiny();
            skewline_end("outer");
        }
    } else if (SCENARIO("reload")) {
        reload("./one.so"), reload("./two.so"), reload("./one.so");
    } else {
        CHECK(SCENARIO("many"));
        for (int turn = 0; turn < 2; turn++) {
            pthread_t thread = 0;
            CHECK(pthread_create(&thread, NULL, call_many, NULL) == 0 && pthread_join(thread, NULL) == 0);
        }
    }
    return 0;
}
