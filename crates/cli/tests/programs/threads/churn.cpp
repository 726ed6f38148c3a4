// Threads throw exceptions, and load and unload a library, for as long as it takes to be sampled often.
#include "../common.h"
#include <dlfcn.h>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {
std::mutex mutex;

NOINLINE void fail() {
    const std::lock_guard<std::mutex> guard(mutex);
    throw std::runtime_error("planned");
}

NOINLINE void throw_often() {
    while (thread_cpu_us() < 400000) {
        try {
            fail();
        } catch (const std::runtime_error &) {
            keep();
        }
    }
}

NOINLINE void load_often() {
    while (thread_cpu_us() < 400000) {
        void *library = dlopen("./plugin", RTLD_NOW);
        CHECK(library != nullptr && dlclose(library) == 0);
    }
}
} // namespace

int main() {
    std::vector<std::thread> threads;
    for (auto *body : {throw_often, load_often, throw_often, load_often}) {
        threads.emplace_back(body);
    }
    for (auto &thread : threads) {
        thread.join();
    }
}
