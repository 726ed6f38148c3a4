// Uses every form of `new` and `delete`. As a library, it is for a host that has no C++ in it.
#include "../common.h"

#include <cstdint>
#include <new>

namespace {
struct Small {
    char bytes[24];
};
struct alignas(128) Wide {
    char bytes[256];
};

template <typename T> HELPER T *used(T *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    CHECK(block != nullptr && reinterpret_cast<std::uintptr_t>(block) % alignof(T) == 0);
    return block;
}

volatile std::size_t too_much = SIZE_MAX / 4;
} // namespace

extern "C" NOINLINE void refuse() {
    try {
        operator delete(operator new(too_much));
        CHECK(false);
    } catch (const std::bad_alloc &) {
        CHECK(operator new(too_much, std::nothrow) == nullptr);
    }
}

// 8 blocks of 6,160 bytes in all.
extern "C" NOINLINE void operators() {
    delete used(new Small);
    delete used(new (std::nothrow) Small);
    delete[] used(new Small[10]);
    delete[] used(new (std::nothrow) Small[10]);
    delete used(new Wide);
    delete used(new (std::nothrow) Wide);
    delete[] used(new Wide[10]);
    delete[] used(new (std::nothrow) Wide[10]);
    keep();
}

int main() {
    refuse();
    operators();
    return 0;
}
