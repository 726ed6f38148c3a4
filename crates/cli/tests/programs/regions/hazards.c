// One hazard for regions, chosen by the first argument.
#include "../common.h"

#include <pthread.h>
#include <signal.h>
#include <skewline.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

NOINLINE void work(long milliseconds) {
    burn_ms(milliseconds);
    keep();
}

NOINLINE void leaf(void) { keep(); }

NOINLINE void phases(void) {
    skewline_begin("setup");
    work(100);
    skewline_end("setup");
    skewline_begin("solve");
    work(100);
    skewline_begin("halo");
    work(200);
    skewline_end("halo");
    skewline_end("solve");
    work(60);
    keep();
}

NOINLINE void strays(void) {
    skewline_end("never \"begun\"");
    for (int round = 0; round < 2; round++) {
        skewline_begin("first");
        skewline_begin("second");
        skewline_end("first");
        usleep(50000);
        skewline_end("second");
    }
    skewline_begin("MPI_Send");
    skewline_end("MPI_Send");
    skewline_record_double(12345, 1);
    skewline_begin("endless");
}

NOINLINE void start_timer(void) { skewline_begin("timed"); }

NOINLINE void stop_timer(void) { skewline_end("timed"); }

NOINLINE void timers(void) {
    for (int round = 0; round < 30000; round++) {
        start_timer();
        leaf();
        stop_timer();
    }
}

NOINLINE void buffer(void) {
    for (int round = 0; round < 4; round++) {
        char name[16];
        (void)snprintf(name, sizeof name, "level %d", round % 2);
        skewline_begin(name);
        skewline_end(name);
    }
}

NOINLINE void forks(void) {
    skewline_counter counter = skewline_define_counter("forked", "", "", SKEWLINE_UINT64);
    skewline_begin("around");
    pid_t child = fork();
    skewline_record_uint64(counter, child == 0 ? UINT64_MAX : 1);
    skewline_mark("here");
    skewline_end("around");
    CHECK(child == 0 || waitpid(child, NULL, 0) == child);
}

NOINLINE void *call_leaf(void *unused) {
    leaf();
    return unused;
}

// Recording pauses at one depth of a recursion, and resumes at a deeper one.
NOINLINE void descend(int depth) {
    if (depth == 1) {
        skewline_pause();
        work(100);
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, call_leaf, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    if (depth < 3) {
        descend(depth + 1);
    } else {
        skewline_resume();
    }
    // Enough to fill a chunk, which must not list the calls that began in the pause.
    for (int round = 0; round < (depth == 3 ? 30000 : 1); round++) {
        leaf();
    }
}

NOINLINE void pauses(void) { descend(0); }

NOINLINE void ramps(void) {
    skewline_counter up = skewline_define_counter("up", "", "", SKEWLINE_UNTIL_NEXT);
    skewline_counter down = skewline_define_counter("down", "", "", SKEWLINE_UNTIL_NEXT);
    skewline_define_counter("silent", "", "", 0);
    skewline_begin("ramp");
    void *volatile block = malloc(100);
    for (int step = 0; step < 8; step++) {
        skewline_record_int64(up, step);
        skewline_record_int64(down, -step);
        usleep(40000);
    }
    free(block);
    skewline_end("ramp");
}

NOINLINE void killed(void) {
    skewline_begin("last");
    skewline_record_double(skewline_define_counter("level", "", "", 0), 2.5);
    work(50);
    CHECK(raise(SIGKILL) == 0);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } HAZARDS[] = {{"phases", phases}, {"strays", strays}, {"timers", timers}, {"buffer", buffer},
                   {"forks", forks},   {"pauses", pauses}, {"ramps", ramps},   {"killed", killed}};
    for (size_t index = 0; count == 2 && index < sizeof HAZARDS / sizeof *HAZARDS; index++) {
        if (strcmp(words[1], HAZARDS[index].name) == 0) {
            HAZARDS[index].run();
            return 0;
        }
    }
    return 2;
}
