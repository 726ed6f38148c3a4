/* Exports what an interpreter does, as a version that does not exist. */
#include "../common.h"

const unsigned long Py_Version = 0x036300f0;

int Py_IsInitialized(void) { return 1; }

int main(void) { burn_ms(100); }
