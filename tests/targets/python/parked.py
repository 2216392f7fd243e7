"""Threads that sleep in each kind of function. traceback.json has the interpreter's own stacks."""
import asyncio
import functools
import json
import sys
import threading
import time
import traceback

import extension


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Shop:
    class Cart:
        def __init__(self, is_last):
            if is_last:
                self.total

        @property
        def total(self):
            return self.__discount()

        @logged
        def __discount(self):
            return Shop.rate()

    @classmethod
    def rate(cls):
        return cls.tax()

    @staticmethod
    @functools.lru_cache()
    def tax():
        return Shop().größe

    @functools.cached_property
    def größe(self):
        extension.park()


class Rival:
    """Its methods have the same bare names, and one the same __qualname__."""

    @functools.wraps(Shop.rate)
    def rate(self):
        extension.park()

    def tax(self):
        self.rate()


def methods():
    for turn in range(200):  # the call is specialised by then
        Shop.Cart(turn == 199)


def rivals():
    Rival().tax()


def nested():
    class Local:
        def 計算(self):
            return sum(extension.park() for _ in range(1))

    def inner():
        return (lambda: Local().計算())()

    inner()


def produce():
    yield 1
    extension.park()


def relay():
    yield from produce()


def generators():
    for _ in relay():
        pass


async def fetch():
    await asyncio.sleep(0)
    extension.park()


async def handle():
    await fetch()


def coroutines():
    asyncio.run(handle())


def called_back():
    extension.call(extension.park)


def callbacks():
    extension.call(called_back)


def recursion(depth=600):
    recursion(depth - 1) if depth else extension.park()


# Its lines are far apart, and go backward.
exec(compile("def far():\n x = 0" + "\n" * 700 + " max(\n" + "x,\n" * 300 + "extension.park(),\n" +
             "x)", "far.py", "exec"))

entries = [methods, rivals, nested, generators, coroutines, callbacks, recursion, globals()["far"]]
threads = [threading.Thread(target=entry) for entry in entries]
for thread in threads:
    thread.start()
while extension.parked() < len(threads):
    time.sleep(0.001)
with open("traceback.json", "w") as out:
    json.dump([[[getattr(frame.f_code, "co_qualname", frame.f_code.co_name), frame.f_code.co_filename, line]
                for frame, line in traceback.walk_stack(sys._current_frames()[thread.ident])]
               for thread in threads], out)
extension.hold()
