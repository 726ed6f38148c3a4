/* The least a tracer can do: read the time-stamp counter and store one word, keeping nothing.
 * It is preloaded. */
#include <stdint.h>
#include <x86intrin.h>

static __thread __attribute__((tls_model("initial-exec"))) struct {
    volatile uint32_t words[1 << 14];
    uint32_t next;
} ring;

static inline void put(void *function) {
    ring.words[ring.next++ % (1 << 14)] = (uint32_t)__rdtsc() ^ (uint32_t)(uintptr_t)function;
}

void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    put(function);
}

void __cyg_profile_func_exit(void *function, void *caller) {
    (void)caller;
    put(function);
}
