"""Runs one serial and one parallel function that numba has compiled."""

import math

import numba


@numba.njit
def serial(count):
    total = 0.0
    for number in range(count):
        total += math.sqrt(number)
    return total


@numba.njit(parallel=True)
def kernel(count):
    total = 0.0
    for number in numba.prange(count):
        total += math.sin(number)
    return total


def main():
    serial(100_000_000)
    kernel(20_000_000)


main()
