"""Spends 100 ms on each of several ways to reach a function."""

import asyncio
import ctypes
import threading

from work import burn

helper = ctypes.CDLL("./callbacks")
Callback = ctypes.CFUNCTYPE(None)


class Solver:
    def step(self):
        burn(0.1)  # in a method


def numbers():
    yield burn(0.1)  # in a generator


async def fetch():
    await asyncio.sleep(0)
    burn(0.1)  # in a coroutine


def größe():
    burn(0.1)


def innermost():
    burn(0.1)


def inner():
    helper.compute(100)  # in a library
    helper.call_again(Callback(innermost))


def descend(depth):
    return descend(depth - 1) if depth else burn(0.1)


def background():
    burn(0.1)


def main():
    Solver().step()
    list(numbers())
    asyncio.run(fetch())
    größe()
    helper.call_back(Callback(inner))
    helper.call_in_thread(Callback(background))
    descend(300)
    thread = threading.Thread(target=Solver().step, name="a thread with a long name")
    thread.start()
    thread.join()


main()
