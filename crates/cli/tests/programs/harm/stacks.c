// Usage: stacks KIND. Works on a stack that has no room for a signal's frame, and exits with 7.
// Link it with -z now: the loader needs as much room to bind a symbol.
#include "../common.h"

#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

// No page is larger.
enum { ROOM_BYTES = 1536, PAGE_BYTES = 65536 };

NOINLINE void work(void) { keep(); }

NOINLINE void cramped(void) {
    for (int turn = 0; turn < 50000; turn++) {
        work();
    }
    burn_ms(100);
}

// Whatever runs over its end faults.
static stack_t guarded(size_t bytes) {
    char *start =
        mmap(NULL, PAGE_BYTES + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start, PAGE_BYTES, PROT_NONE) == 0);
    return (stack_t){.ss_sp = start + PAGE_BYTES, .ss_size = bytes};
}

static void print_alternate(void) {
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    printf("flags %d, at %d, with room %d\n", stack.ss_flags, stack.ss_sp != NULL, stack.ss_size != 0);
}

static void *use_up(void *unused) {
    pthread_attr_t attributes;
    void *end = NULL;
    size_t bytes = 0;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &end, &bytes) == 0);
    volatile char *taken = alloca((uintptr_t)__builtin_frame_address(0) - (uintptr_t)end - ROOM_BYTES);
    *taken = 0;
    cramped();
    return unused;
}

static void in_least_thread(void *(*body)(void *)) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, body, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static ucontext_t home, away;

static void visit(void) {
    for (;;) {
        cramped();
        CHECK(swapcontext(&away, &home) == 0);
    }
}

static void in_coroutine(void) {
    stack_t own = guarded(1 << 16);
    stack_t none = {.ss_flags = SS_DISABLE};
    CHECK(getcontext(&away) == 0);
    away.uc_stack = guarded(ROOM_BYTES);
    makecontext(&away, visit, 0);
    CHECK(swapcontext(&home, &away) == 0);
    CHECK(sigaltstack(&own, NULL) == 0 && sigaltstack(&none, NULL) == 0);
    CHECK(swapcontext(&home, &away) == 0);
}

static uintptr_t handler_frame;

static void probe(int signal) {
    (void)signal;
    handler_frame = (uintptr_t)__builtin_frame_address(0);
}

static void handle(int signal) {
    (void)signal;
    cramped();
}

static void on_alternate(int signal, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(signal, &action, NULL) == 0);
}

// One handler is set before the small stack, and one after.
static void in_handlers(void) {
    stack_t roomy = guarded(1 << 16);
    on_alternate(SIGUSR1, probe);
    CHECK(sigaltstack(&roomy, NULL) == 0 && raise(SIGUSR1) == 0);
    size_t frame_bytes = (uintptr_t)roomy.ss_sp + roomy.ss_size - handler_frame;
    stack_t small = guarded((frame_bytes + ROOM_BYTES) / 64 * 64);
    on_alternate(SIGUSR1, handle);
    CHECK(sigaltstack(&small, NULL) == 0);
    on_alternate(SIGUSR2, handle);
    for (int signal = SIGUSR1; signal <= SIGUSR2; signal += SIGUSR2 - SIGUSR1) {
        struct sigaction action;
        CHECK(raise(signal) == 0 && sigaction(signal, NULL, &action) == 0);
        printf("holds SIGURG back: %d\n", sigismember(&action.sa_mask, SIGURG));
    }
}

static void overflowed(int signal) {
    (void)signal;
    CHECK(write(STDOUT_FILENO, "overflow\n", 9) == 9);
    _exit(7);
}

NOINLINE void descend(long depth) {
    volatile char frame[256] = {0};
    if (depth > 0) {
        descend(depth - 1);
    }
    frame[1] = frame[0];
}

static void *overflow(void *unused) {
    stack_t stack = guarded(1 << 14);
    on_alternate(SIGSEGV, overflowed);
    CHECK(sigaltstack(&stack, NULL) == 0);
    cramped();
    descend(1000000);
    return unused;
}

int main(int count, char **words) {
    CHECK(count == 2);
    print_alternate();
    if (strcmp(words[1], "thread") == 0) {
        in_least_thread(use_up);
    } else if (strcmp(words[1], "coroutine") == 0) {
        in_coroutine();
    } else if (strcmp(words[1], "handlers") == 0) {
        in_handlers();
    } else if (strcmp(words[1], "overflow") == 0) {
        in_least_thread(overflow);
    } else {
        // What MINSIGSTKSZ once was. The program gets no signal, so it never notices.
        stack_t unused = guarded(2048);
        printf("%d\n", sigaltstack(&unused, NULL));
        cramped();
    }
    print_alternate();
    return 7;
}
