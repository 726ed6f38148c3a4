"""Usage: advice.py KIND. Programs about which the obvious advice or prediction would be wrong."""

import multiprocessing
import sys
import time

from work import burn


def heavy(queue):
    burn(0.8)
    queue.put("done")


def heartbeat(queue):
    while True:
        time.sleep(0.03)
        queue.put("tick")


def with_workers(wait):
    queue = multiprocessing.Queue()
    workers = [
        multiprocessing.Process(target=work, args=(queue,), daemon=True)
        for work in (heavy, heartbeat)
    ]
    for worker in workers:
        worker.start()
    wait(queue, workers[0])


def progress(queue, _worker):
    while queue.get() != "done":
        pass


def polling(_queue, worker):
    while worker.is_alive():
        time.sleep(0.01)


def joining(_queue, worker):
    worker.join()


def napping():
    total = 0
    end = time.process_time() + 0.15
    while time.process_time() < end:
        for number in range(50000):
            total += number
    time.sleep(1.5)


if sys.argv[1] == "napping":
    napping()
elif sys.argv[1] == "imported":
    if __name__ == "__main__":
        __import__("advice")
    else:
        burn(0.5)
else:
    with_workers(globals()[sys.argv[1]])
