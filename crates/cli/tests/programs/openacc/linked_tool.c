// Starts the tool that it is linked with, as libgomp leaves that to the program.
#include <acc_prof.h>

int main(void) {
    acc_register_library(acc_prof_register, acc_prof_unregister, acc_prof_lookup);
#pragma acc parallel
    __asm__ volatile("");
}
