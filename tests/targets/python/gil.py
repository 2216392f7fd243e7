"""One thread sleeps in C with the GIL, which the main thread then waits for."""
import ctypes
import threading


def hog():
    libc = ctypes.PyDLL(None)  # whose calls keep the GIL
    libc.prctl(15, b"hog")
    libc.write(1, b"ready\n", 6)
    libc.pause()


threading.Thread(target=hog).start()
while True:
    pass
