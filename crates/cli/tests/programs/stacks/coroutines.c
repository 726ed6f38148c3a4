// usage: coroutines context|assembly|jump heap|frame SCENARIO
//
// The first word says how stacks are switched, and the second where they lie.
#undef _FORTIFY_SOURCE
#include "../common.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 32 << 10 };

typedef struct {
    ucontext_t context;
    void *stack_pointer;
    jmp_buf buffer;
    int has_buffer;
} Coroutine;

static char way;
static Coroutine scheduler, coroutines[2], *current;
static char *stacks;

void switch_stacks(void **saved, void *target);
__asm__(".text\n"
        "switch_stacks:\n"
        ".irp saved, rbp, rbx, r12, r13, r14, r15\n push %\\saved\n .endr\n"
        "mov %rsp, (%rdi)\n"
        "mov %rsi, %rsp\n"
        ".irp saved, r15, r14, r13, r12, rbx, rbp\n pop %\\saved\n .endr\n"
        "ret\n");

static UNTRACED NOINLINE void jump(Coroutine *from, Coroutine *to) {
    from->has_buffer = 1;
    if (_setjmp(from->buffer) == 0) {
        if (to->has_buffer) {
            _longjmp(to->buffer, 1);
        }
        setcontext(&to->context);
    }
}

HELPER void switch_to(Coroutine *to) {
    Coroutine *from = current;
    current = to;
    if (way == 'c') {
        CHECK(swapcontext(&from->context, &to->context) == 0);
    } else if (way == 'a') {
        switch_stacks(&from->stack_pointer, to->stack_pointer);
    } else {
        jump(from, to);
    }
}

static UNTRACED NOINLINE void create(int index, void (*body)(void)) {
    Coroutine *new = &coroutines[index];
    char *stack = stacks + (long)index * STACK_BYTES;
    CHECK(getcontext(&new->context) == 0);
    new->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    new->context.uc_link = &scheduler.context;
    new->has_buffer = 0;
    if (way == 'a') {
        void **top = (void **)(stack + STACK_BYTES);
        top[-1] = index == 0 ? NULL : (void *)abort;
        top[-2] = (void *)body;
        new->stack_pointer = top - 8;
    } else {
        makecontext(&new->context, body, 0);
    }
}

// Both sides of a switch are in this one function.
static NOINLINE void transfer(Coroutine *to) { switch_to(to); }

static NOINLINE void leaf(void) { keep(); }

static NOINLINE void produce(void) {
    transfer(&scheduler);
    leaf();
}

static NOINLINE void consume(void) { burn_ms(5); }

static NOINLINE void first(void) {
    for (;;) {
        transfer(&coroutines[1]);
        leaf();
    }
}

static NOINLINE void second(void) {
    for (;;) {
        produce();
    }
}

static NOINLINE void turns(void) {
    create(0, first);
    create(1, second);
    for (int turn = 0; turn < 10; turn++) {
        transfer(&coroutines[0]);
        consume();
    }
}

// Each is given up in the middle, and the next takes over its stack.
static NOINLINE void abandons(void) {
    for (int turn = 0; turn < 6; turn++) {
        create(1, second);
        transfer(&coroutines[1]);
        transfer(&coroutines[1]);
    }
}

static NOINLINE void *worker(void *unused) {
    transfer(&coroutines[1]);
    leaf();
    return unused;
}

static NOINLINE void migrates(void) {
    create(1, second);
    for (int turn = 0; turn < 4; turn++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, worker, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static NOINLINE void hot(void) {
    create(1, second);
    for (int turn = 0; turn < 120000; turn++) {
        transfer(&coroutines[1]);
    }
}

static NOINLINE void idler(void) {
    for (;;) {
        switch_to(&scheduler);
    }
}

// No call is near the switch back.
static NOINLINE void bare(void) {
    create(1, idler);
    switch_to(&coroutines[1]);
    burn_ms(100);
}

static NOINLINE void busy(void) {
    for (;;) {
        leaf();
        switch_to(&scheduler);
    }
}

static NOINLINE void flickers(void) {
    create(1, busy);
    for (int turn = 0; turn < 400; turn++) {
        switch_to(&coroutines[1]);
        for (long end_us = thread_cpu_us() + 500; thread_cpu_us() < end_us;) {
        }
    }
}

// The coroutine returns, and goes on at `uc_link`.
static NOINLINE void links(void) {
    create(0, leaf);
    switch_to(&coroutines[0]);
    burn_ms(50);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {{"turns", turns}, {"abandons", abandons}, {"migrates", migrates}, {"hot", hot},
                  {"bare", bare},   {"flickers", flickers}, {"links", links}};
    _Alignas(16) char in_frame[2 * STACK_BYTES];
    CHECK(count == 4);
    way = words[1][0];
    stacks = words[2][0] == 'f' ? in_frame : malloc(sizeof in_frame);
    current = &scheduler;
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        if (strcmp(words[3], scenarios[index].name) == 0) {
            scenarios[index].play();
        }
    }
    stacks = NULL;
    return 0;
}
