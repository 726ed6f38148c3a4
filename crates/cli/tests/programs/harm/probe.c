// Reads names, and prints those that `dlsym` finds, by either way of asking.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern int close_range(unsigned, unsigned, int) __attribute__((weak));
extern void GOMP_barrier(void) __attribute__((weak));

int main(void) {
    char name[512];
    while (fgets(name, sizeof name, stdin) != NULL) {
        name[strcspn(name, "@\n")] = 0;
        if (dlsym(RTLD_DEFAULT, name) != NULL) {
            printf("%s\n", name);
        }
        if (dlsym(RTLD_NEXT, name) != NULL) {
            printf("%s next\n", name);
        }
    }
    printf("weak %d %d\n", close_range != NULL, GOMP_barrier != NULL);
}
