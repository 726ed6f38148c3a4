// A library that, while it is being loaded, waits for a thread that throws.
#include "common.h"
#include <thread>

static void throws_and_catches() {
    try {
        throw 1;
    } catch (int) {
        keep();
    }
}

__attribute__((constructor)) static void starts() { std::thread(throws_and_catches).join(); }

extern "C" void (*plugin_entry())() { return throws_and_catches; }
