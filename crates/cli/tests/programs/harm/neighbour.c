// A library to preload that wraps some of the same functions, and says what it saw.
#include "../common.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

static int threads, waits;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    threads++;
    return next(thread, attributes, start, argument);
}

pid_t waitpid(pid_t child, int *status, int options) {
    __typeof__(waitpid) *next = dlsym(RTLD_NEXT, "waitpid");
    waits++;
    return next(child, status, options);
}

// `skewline` has it preloaded too.
__attribute__((destructor)) static void tell(void) {
    if (strcmp(program_invocation_short_name, "habits") == 0) {
        printf("%d threads, %d waits\n", threads, waits);
    }
}
