"""Sums squares in pools of processes, started in each way that Python has."""

import multiprocessing
import subprocess
import sys


def squares(limit: int) -> int:
    return sum(number * number for number in range(limit))


if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, pool.map(squares, range(100_000, 100_008)), flush=True)
    print(subprocess.run(["uname"], env={}, check=True, capture_output=True).stdout)
    sys.exit(7)
