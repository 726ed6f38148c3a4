/* Calls each family of level-3 BLAS in all four precisions, from two solvers with work of 3 to 1. */
#include <stdlib.h>

/* With larger matrices, OpenBLAS 0.3.34 crashes by itself in its strsm for Prescott on a Zen 4. */
enum { N = 128, ELEMENTS = 2 * N * N };

typedef void Gemm(const char *, const char *, const int *, const int *, const int *, const void *,
                  const void *, const int *, const void *, const int *, const void *, void *,
                  const int *);
typedef void Triangular(const char *, const char *, const char *, const char *, const int *,
                        const int *, const void *, const void *, const int *, void *, const int *);
typedef void Syrk(const char *, const char *, const int *, const int *, const void *, const void *,
                  const int *, const void *, void *, const int *);
Gemm sgemm_, dgemm_, cgemm_, zgemm_;
Triangular strsm_, dtrsm_, ctrsm_, ztrsm_, strmm_, dtrmm_, ctrmm_, ztrmm_;
Syrk ssyrk_, dsyrk_, csyrk_, zsyrk_;

static Gemm *const gemms[] = {sgemm_, dgemm_, cgemm_, zgemm_};
static Triangular *const triangulars[] = {strsm_, dtrsm_, ctrsm_, ztrsm_,
                                          strmm_, dtrmm_, ctrmm_, ztrmm_};
static Syrk *const syrks[] = {ssyrk_, dsyrk_, csyrk_, zsyrk_};
static const float single_one[2] = {1};
static const double double_one[2] = {1};
/* Zeros are the same in every precision, and stay zeros. */
static double left[ELEMENTS], right[ELEMENTS], result[ELEMENTS];

static inline __attribute__((always_inline)) void solve(long rounds) {
    const int n = N - 1;
    const int stride = N;
    for (long turn = 0; turn < 8 * rounds; turn++) {
        const void *one = turn % 2 ? (const void *)double_one : single_one;
        const char *side = turn / 8 % 2 ? "L" : "R";
        gemms[turn % 4]("N", "T", &n, &n, &n, one, left, &stride, right, &stride, one, result,
                        &stride);
        triangulars[turn % 8](side, "U", "N", "U", &n, &n, one, left, &stride, result, &stride);
        syrks[turn % 4]("U", "N", &n, &n, one, left, &stride, one, result, &stride);
    }
}

__attribute__((noinline)) void solver_a(long rounds) { solve(3 * rounds); }
__attribute__((noinline)) void solver_b(long rounds) { solve(rounds); }

int main(int argc, char **argv) {
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 6;
    solver_a(rounds);
    solver_b(rounds);
    return 0;
}
