// Uses the annotations and PAPI, and prints the path of the PAPI that it got.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <papi.h>
#include <skewline.h>
#include <stdio.h>

int main(void) {
    Dl_info library;
    skewline_begin("outer");
    int version = PAPI_library_init(PAPI_VER_CURRENT);
    skewline_end("outer");
    if (version != PAPI_VER_CURRENT || !dladdr(dlsym(RTLD_NEXT, "PAPI_library_init"), &library)) {
        return 1;
    }
    return puts(library.dli_fname) < 0;
}
