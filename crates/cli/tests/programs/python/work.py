"""Work of a known length, for the other programs."""

import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20_000):  # burning
            pass
