// A genetic algorithm, say, in a library whose function has the name of one of Global Arrays'.
#include "../common.h"

double GA_Solve(double hundreds, double tens, double ones);

#ifdef LIBRARY
double GA_Solve(double hundreds, double tens, double ones) { return 100 * hundreds + 10 * tens + ones; }
#else
int main(void) {
    CHECK(GA_Solve(1, 2, 3) == 123);
    CHECK(GA_Solve(4, 5, 6) == 456);
    return 0;
}
#endif
