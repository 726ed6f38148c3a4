/* One parallel region, whose work is in its own body. */
int main(void) {
#pragma omp parallel num_threads(2)
    for (volatile long i = 0; i < 100000000; i = i + 1) {
    }
    return 0;
}
