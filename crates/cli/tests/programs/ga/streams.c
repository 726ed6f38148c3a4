// Debian's Global Arrays is not built to be a shared library, but lacks only these two to be one.
#include <stdio.h>

extern FILE *real_stdout __asm__("__real_stdout");
extern FILE *real_stderr __asm__("__real_stderr");
__attribute__((visibility("hidden"))) FILE *own_stdout __asm__("__wrap_stdout");
__attribute__((visibility("hidden"))) FILE *own_stderr __asm__("__wrap_stderr");

__attribute__((constructor)) static void copy_streams(void) {
    own_stdout = real_stdout;
    own_stderr = real_stderr;
}
