/* Nothing but calls: size N gives F(N), in 2 F(N+1) - 1 calls of one function. */
#include "timed.h"

__attribute__((noinline)) long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

UNTRACED static long work(long size) { return fib((int)size); }
