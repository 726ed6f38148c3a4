"""Usage: pool.py METHOD [pool]. The parent waits for one long task."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from work import burn


def heavy():
    burn(0.6)


def light():
    burn(0.02)


def main():
    context = multiprocessing.get_context(sys.argv[1])
    if len(sys.argv) > 2:
        with context.Pool(2) as pool:
            for result in [pool.apply_async(heavy), pool.apply_async(light)]:
                result.get()
    else:
        with ProcessPoolExecutor(2, mp_context=context) as pool:
            for future in [pool.submit(heavy), pool.submit(light)]:
                future.result()


if __name__ == "__main__":
    main()
