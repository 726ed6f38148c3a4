// Loads C++ code out of the global scope, as Python does.
#include "../common.h"

#include <dlfcn.h>

int main(void) {
    void *library = dlopen("./operators.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(library != NULL);
    ((void (*)(void))dlsym(library, "refuse"))();
    ((void (*)(void))dlsym(library, "operators"))();
    return 0;
}
