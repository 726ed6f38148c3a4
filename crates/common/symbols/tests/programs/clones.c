#include <stdlib.h>

volatile int sink;

__attribute__((noinline)) static int scaled(int n, int factor) {
    if (n == 42) abort();
    return sink * n / factor;
}

int main(int argc, char **argv __attribute__((unused))) {
#pragma omp parallel
    sink += 1;
    return scaled(argc, 7) + scaled(sink, 7);
}
