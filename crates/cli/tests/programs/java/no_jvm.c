// Looks for a JVM where there is none.
#include "../common.h"

#include <dlfcn.h>

int main(void) {
    CHECK(!dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM") && dlerror());
    CHECK(!dlsym(dlopen(NULL, RTLD_LAZY), "JNI_CreateJavaVM") && dlerror());
    // The runtime comes next after the program, and has this function. From a wrapper of `dlsym`
    // that had a frame of its own, the search would start behind it.
    CHECK(dlsym(RTLD_NEXT, "pthread_create") == dlsym(RTLD_DEFAULT, "pthread_create"));
    return 0;
}
