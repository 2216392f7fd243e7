"""shop.py ROUNDS: serves made-up requests, and counts them as docs/experiments.md shows."""
import os
import sys
import time

counter = os.open(f"/tmp/pmprof-{os.getpid()}.requests", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
served = 0


def count_request():
    global served
    served += 1
    os.pwrite(counter, b"%d" % served, 0)


class Cart:
    def parse(self, value):
        for i in range(3000):
            value = (value * 31 + i) % 1000003
        return value

    def verify(self, value, rounds):
        for i in range(1000 * rounds):
            value = (value * 37 + i) % 1000033
        return value

    def render(self, value):
        for i in range(3000):
            value = (value * 41 + i) % 1000037
        return value


def serve(rounds):
    cart, value = Cart(), 1
    while True:
        value = cart.render(cart.verify(cart.parse(value), rounds))
        count_request()
        if served == 20:
            print("ready", flush=True)
        time.sleep(0.005)


serve(int(sys.argv[1]))
