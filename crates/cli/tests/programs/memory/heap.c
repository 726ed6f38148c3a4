// Allocates with every function. The peak comes in `spike`, while `table` holds its block.
#include "../common.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

// NOLINTBEGIN(clang-analyzer-unix.Malloc): some blocks are meant to stay.
static volatile size_t too_much = SIZE_MAX / 2;

HELPER void *used(void *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    CHECK(block != NULL);
    return block;
}

NOINLINE void *table(void) { return used(calloc(1000, 3000)); }

NOINLINE void churn(void) {
    for (int round = 0; round < 2000; round++) {
        free(used(malloc(round + 1)));
    }
}

// These are 8 bytes apart where the allocator allows it.
NOINLINE void tiny(void) {
    void *blocks[100];
    for (int index = 0; index < 100; index++) {
        blocks[index] = used(malloc(8));
    }
    for (int index = 0; index < 100; index++) {
        free(blocks[index]);
    }
}

NOINLINE void aligned(void) {
    void *block = NULL;
    CHECK(posix_memalign(&block, 64, 1) == 0 && posix_memalign(&block, 3, 7) == EINVAL);
    free(used(block));
    free(used(aligned_alloc(16, 80)));
    free(used(memalign(4096, 200)));
    free(used(valloc(3000)));
}

NOINLINE void *grow(void) {
    void *block = used(realloc(NULL, 10));
    block = used(reallocarray(block, 100, 20));
    block = used(realloc(block, 50000));
    void *larger = realloc(block, too_much);
    CHECK(larger == NULL);
    return block;
}

NOINLINE void spike(void) {
    void *block = used(malloc(20000000));
    usleep(100000);
    free(block);
}

NOINLINE void *late(void) { return used(malloc(7000000)); }

int main(void) {
    void *held = table();
    churn();
    tiny();
    aligned();
    used(grow());
    spike();
    free(held);
    used(late());
    usleep(300000);
    return 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
