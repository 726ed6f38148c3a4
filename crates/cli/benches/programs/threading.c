/* `threading WHAT COUNT` repeats one operation. It prints the picoseconds for each in the median
 * of eleven batches, then its peak memory in kilobytes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCHES = 11 };

static void *nothing(void *result) { return result; }

static void threads(long count) {
    for (long turn = 0; turn < count; turn++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, nothing, NULL) != 0 || pthread_join(thread, NULL) != 0) {
            abort();
        }
    }
}

static void locks(long count) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (long turn = 0; turn < count; turn++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static void regions(long count) {
    for (long turn = 0; turn < count; turn++) {
#pragma omp parallel num_threads(2)
        __asm__ volatile("");
    }
}

static long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (time.tv_sec * 1000000000L) + time.tv_nsec;
}

static long peak_kb(void) {
    char status[4096] = "";
    FILE *file = fopen("/proc/self/status", "r");
    if (file == NULL || fread(status, 1, sizeof status - 1, file) == 0 || fclose(file) != 0) {
        abort();
    }
    return strtol(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10);
}

static int compare(const void *first, const void *second) {
    return (*(const long *)first > *(const long *)second) - (*(const long *)first < *(const long *)second);
}

int main(int argc, char **argv) {
    long count = argc == 3 ? strtol(argv[2], NULL, 10) / BATCHES : 0;
    if (count < 1) {
        (void)fputs("usage: threading threads|regions|locks|lone-locks COUNT\n", stderr);
        return 2;
    }
    void (*repeat)(long) = strcmp(argv[1], "threads") == 0 ? threads : locks;
    repeat = strcmp(argv[1], "regions") == 0 ? regions : repeat;
    /* The C library locks more cheaply until there has been a second thread. */
    threads(strcmp(argv[1], "locks") == 0);
    long took_ns[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        long start_ns = now_ns();
        repeat(count);
        took_ns[batch] = now_ns() - start_ns;
    }
    qsort(took_ns, BATCHES, sizeof *took_ns, compare);
    printf("%ld %ld\n", took_ns[BATCHES / 2] * 1000 / count, peak_kb());
    return 0;
}
