/* Replaces blocks at random among 4,096, on 16 call paths that are 12 frames deep. */
#include "timed.h"

enum { BLOCKS = 4096 };

static void replace(void **block, unsigned turns, int depth);

__attribute__((noinline)) static void left(void **block, unsigned turns, int depth) {
    replace(block, turns, depth);
    __asm__ volatile("");
}

__attribute__((noinline)) static void right(void **block, unsigned turns, int depth) {
    replace(block, turns, depth);
    __asm__ volatile("nop");
}

__attribute__((noinline)) static void replace(void **block, unsigned turns, int depth) {
    if (depth == 0) {
        free(*block);
        *block = malloc(16 + (turns % 200));
    } else {
        ((turns & 1) ? left : right)(block, turns >> 1, depth - 1);
    }
    __asm__ volatile("");
}

static long work(long size) {
    void *blocks[BLOCKS] = {0};
    unsigned state = 1;
    for (long round = 0; round < size; round++) {
        state = (state * 1664525) + 1013904223;
        replace(&blocks[state >> 20], state >> 8, 4);
    }
    for (int index = 0; index < BLOCKS; index++) {
        free(blocks[index]);
    }
    return size;
}
