// Does what the driver does as it starts, and nothing else.
#include "../common.h"

#include <dlfcn.h>
#include <stdlib.h>

int main(void) {
    void *library = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*initialize)(void) = (int (*)(void))dlsym(library, "InitializeInjection");
    CHECK(initialize && initialize() == 1);
    CHECK(dlerror() == NULL);
}
