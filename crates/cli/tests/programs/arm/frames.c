// Spends time in each function of bare.s, in a signal handler, and below a frame of SVE vectors.
#include "../common.h"

#include <signal.h>

enum { TURNS = 1000000, EACH_US = 300000 };

void leaf(long turns);
void signs(long turns);
void realigns(long turns);
void circles(long turns);

NOINLINE void repeat(void (*spin)(long)) {
    for (long end_us = thread_cpu_us() + EACH_US; thread_cpu_us() < end_us;) {
        spin(TURNS);
    }
}

#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>

NOINLINE void scalable(void) {
    svfloat64_t kept = svdup_f64(1);
    __asm__ volatile("" : : "r"(&kept) : "memory");
    repeat(leaf);
    keep();
}
#else
void scalable(void);
#endif

NOINLINE void on_signal(int number) {
    (void)number;
    repeat(leaf);
    keep();
}

int main(void) {
    repeat(leaf);
    repeat(signs);
    repeat(realigns);
    repeat(circles);
    scalable();
    struct sigaction action = {.sa_handler = on_signal};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}
