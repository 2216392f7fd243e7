"""A CPython program that computes and allocates, with a second thread that waits."""

import json
import threading


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready", flush=True)
while True:
    json.dumps(sorted(str(fibonacci(i % 12)) for i in range(200)))
