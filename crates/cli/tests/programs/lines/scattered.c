/* As a library: ten functions of equal cost. With PROGRAM: its caller. */
#include <time.h>

void all(void);

#ifdef PROGRAM
int main(void) {
    all();
    return 0;
}
#else
static volatile long sink;

#define PART(name)                                                                                 \
    __attribute__((noinline)) void name(void) {                                                    \
        for (long turn = 0; turn < 100000; turn++) {                                               \
            sink = sink * 3 + __COUNTER__;                                                         \
        }                                                                                          \
    }
#define EACH(F) F(f0) F(f1) F(f2) F(f3) F(f4) F(f5) F(f6) F(f7) F(f8) F(f9)
#define CALL(name) name();

EACH(PART)

void all(void) {
    while (clock() < CLOCKS_PER_SEC / 2) {
        EACH(CALL)
    }
}
#endif
