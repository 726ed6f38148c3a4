// Usage: reload LIBRARY... Loads, calls and unloads each in turn, and prints where its code was.
#include "common.h"
#include <dlfcn.h>

typedef void (*Work)(void);

int main(int argc, char **argv) {
    for (int index = 1; index < argc; index++) {
        void *library = dlopen(argv[index], RTLD_NOW);
        CHECK(library != NULL);
        Work work = ((Work(*)(void))dlsym(library, "plugin_entry"))();
        work();
        printf("%p\n", (void *)work);
        CHECK(dlclose(library) == 0);
    }
    return 0;
}
