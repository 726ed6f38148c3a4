#include <stdlib.h>

volatile int sink;

static void __internal_fetch(int n) {
    if (n == 42) abort();
    sink += n;
}
void __fetch(int) __attribute__((alias("__internal_fetch")));
void fetch(int) __attribute__((weak, alias("__internal_fetch")));

void PMPI_Send(int n) {
    __internal_fetch(n);
    sink *= 5;
}
void MPI_Send(int) __attribute__((weak, alias("PMPI_Send")));

void release_impl(void) { sink = 9; }
__asm__(".symver release_impl, old@V1");
__asm__(".symver release_impl, release@@V2");
