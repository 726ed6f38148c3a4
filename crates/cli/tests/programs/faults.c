// Page faults and writes in known numbers, in two threads, of which one is still there at the end.
// With an argument, the program then takes over every descriptor.
#include "common.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096 };

volatile int watched;
static pthread_barrier_t touched;

HELPER void touch(long pages) {
    volatile char *memory =
        mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && madvise((void *)memory, pages * PAGE_BYTES, MADV_NOHUGEPAGE) == 0);
    for (long page = 0; page < pages; page++) {
        memory[page * PAGE_BYTES] = 1;
    }
}

NOINLINE void few(void) { touch(1000); }

NOINLINE void many(void) { touch(3000); }

NOINLINE void none(void) { burn_ms(40); }

NOINLINE void writes(int count) {
    for (int turn = 0; turn < count; turn++) {
        watched = turn;
    }
}

NOINLINE void all(void) {
    few();
    many();
    none();
    writes(700);
    keep();
}

static void *stay(void *unused) {
    all();
    pthread_barrier_wait(&touched);
    pause();
    return unused;
}

// Files of the program's own take the numbers that were closed, and must not be read from.
static void reuse_descriptors(void) {
    int file = open("/proc/self/exe", O_RDONLY);
    CHECK(file >= 0);
    for (int number = file + 1; number < 1024; number++) {
        CHECK(dup2(file, number) == number);
    }
    few();
    CHECK(lseek(file, 0, SEEK_CUR) == 0);
}

int main(int argc, char **argv) {
    (void)argv;
    pthread_t thread;
    CHECK(pthread_barrier_init(&touched, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, stay, NULL) == 0);
    pthread_barrier_wait(&touched);
    all();
    if (argc > 1) {
        reuse_descriptors();
    }
    printf("%p\n", (void *)&watched);
    return 0;
}
