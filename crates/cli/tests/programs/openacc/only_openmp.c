// Uses libgomp for OpenMP alone.
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    int members = 0;
#pragma omp parallel num_threads(2) reduction(+ : members)
    members++;
    printf("%d %d\n", members, dlerror() == NULL);
}
