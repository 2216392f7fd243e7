"""Makes, runs and frees code all the time, in threads that come and go.

via_K calls only outer_K and inner_K, of the file K.py. The allocator gives them the addresses of
those that went before. Collections never end, and tracing undoes what has been specialised.
"""
import gc
import marshal
import random
import sys
import threading

KINDS = 7
SOURCE = """
def outer_{0}():
    return sum(inner_{0}())
def inner_{0}():
    for i in range(150):
        yield Box(i).value
"""
# marshal.loads makes new objects, far quicker than compile.
images = [marshal.dumps(compile("\n" * 10 * k + SOURCE.format(k), f"{k}.py", "exec")) for k in range(KINDS)]
for k in range(KINDS):
    exec(compile(f"def via_{k}(scope): scope['outer_{k}']()", __file__, "exec"))
vias = [globals()[f"via_{k}"] for k in range(KINDS)]


class Box:
    def __init__(self, value):
        self.value = value
        self.cycle = self if value == 0 else None


def churn():
    for turn in range(300):
        k = int(random.random() * KINDS)
        scope = {"Box": Box}
        exec(marshal.loads(images[k]), scope)
        sys.setprofile(slice if turn % 50 == 0 else None)
        vias[k](scope)
        scope.clear()


gc.freeze()
gc.set_threshold(3, 2, 2)
print("ready", flush=True)
while True:
    thread = threading.Thread(target=churn)
    thread.start()
    churn()
    thread.join()
