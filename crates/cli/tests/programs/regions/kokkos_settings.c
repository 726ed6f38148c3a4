// Asks for its tool as Kokkos 4 does, and prints whether that needs fences around kernels.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    struct {
        bool requires_fences;
        bool rest[255];
    } settings = {.requires_fences = true};
    const char *older = getenv("KOKKOS_PROFILE_LIBRARY");
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    if (older != NULL || path == NULL) {
        return 1;
    }
    void *request = dlsym(dlopen(path, RTLD_NOW | RTLD_GLOBAL), "kokkosp_request_tool_settings");
    ((void (*)(uint32_t, void *))request)(1, &settings);
    printf("fences: %d\n", settings.requires_fences);
}
