"""Usage: interpreted.py work|calls. Prints a result, and the nanoseconds that it took."""

import sys
import time

DEPTH = 10
CALLS = 200_000


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def work():
    words = {str(number): number for number in range(300_000)}
    return fibonacci(31) + sum(len(word) * number % 7 for word, number in words.items())


def calls():
    barrier = MPI.COMM_SELF.Barrier
    for _ in range(CALLS):
        barrier()
    return CALLS


def descend(depth, job):
    return descend(depth - 1, job) if depth else job()


if sys.argv[1] == "calls":
    from mpi4py import MPI
start = time.perf_counter_ns()
result = descend(DEPTH, {"work": work, "calls": calls}[sys.argv[1]])
print(result, time.perf_counter_ns() - start)
