"""Scenes for the AWG library: `board.py SCENE ARGUMENT...`, on one host or on each."""

import ctypes
import hashlib
import os
import random
import sys
import threading
import time
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p

library = ctypes.CDLL(os.environ["AWG_LIBRARY"])


def function(name, result, *arguments):
    found = getattr(library, f"lambdabed_awg_{name}")
    found.restype, found.argtypes = result, arguments

    def checked(*values):
        outcome = found(*values)
        if outcome in (None, -1):
            sys.exit(error().decode())
        return outcome

    return checked


error = function("error", c_char_p)
open_region = function("open", c_void_p, c_char_p, c_size_t)
remove_region = function("remove", c_int, c_char_p)
close, flush, host, hosts = (function(name, c_int, c_void_p)
                             for name in ("close", "flush", "host", "hosts"))
size_of = function("size", c_size_t, c_void_p)
write, read_into = (function(name, c_int, c_void_p, c_size_t, c_char_p, c_size_t)
                    for name in ("write", "read"))
signal = function("signal", c_int, c_void_p, c_int, c_uint64)
await_signal = function("wait", c_int, c_void_p, c_double, POINTER(c_int), POINTER(c_uint64))


def read(region, offset, size):
    buffer = ctypes.create_string_buffer(size)
    read_into(region, offset, buffer, size)
    return buffer.raw


def wait(region):
    sender, value = c_int(), c_uint64()
    assert await_signal(region, 60, sender, value) == 1
    return sender.value, value.value


def put(name, size, offset, text):
    region = open_region(name.encode(), int(size))
    write(region, int(offset), text.encode(), len(text))
    assert read(region, int(offset), len(text)) == text.encode()
    close(region)


def get(name):
    region = open_region(name.encode(), 0)
    print(read(region, 0, size_of(region)).rstrip(b"\0").decode())


def remove(name):
    remove_region(name.encode())


def listen(name):
    """Prints the next signal, and where the copy is mapped from."""
    region = open_region(name.encode(), 64)
    assert await_signal(region, 0.001, None, None) == 0
    with open("/proc/self/maps") as maps:
        print(next(line.split()[4] for line in maps if "r--s" in line and "memfd:board" in line),
              flush=True)
    print(*wait(region))


def hear(name):
    print(*wait(open_region(name.encode(), 0)))


def poll(way):
    """Host 0 raises a flag and signals. Host 1 prints how long after the start it saw that."""
    region = open_region(way.encode(), 1)
    if host(region) == 0:
        wait(region)
        time.sleep(0.001)
        write(region, 0, b"x", 1)
        signal(region, 1, 0)
        return
    signal(region, 0, 0)
    began = time.monotonic_ns()
    while not (read(region, 0, 1)[0] if way == "read" else await_signal(region, 0, None, None)):
        pass
    print(time.monotonic_ns() - began)


def tell(name, target, value):
    signal(open_region(name.encode(), 64), int(target), int(value))


def assert_fails(cause, name, *values, result=-1):
    """Each call has a thread of its own, which has had no earlier failure."""
    seen = []
    call = getattr(library, f"lambdabed_awg_{name}")
    thread = threading.Thread(target=lambda: seen.extend([call(*values), error().decode()]))
    thread.start()
    thread.join()
    assert seen[0] == result and cause in seen[1], (name, seen)


def misuse():
    region = open_region(b"misused", 64)
    accesses = [("write", 0, b"x", 1), ("read", 0, ctypes.create_string_buffer(1), 1), ("flush",),
                ("signal", 0, 1), ("wait", 0, None, None)]
    for name, *values in [*accesses, ("host",), ("hosts",)]:
        assert_fails("the handle is NULL", name, None, *values)
    assert_fails("the handle is NULL", "size", None, result=0)
    assert close(None) == 0
    assert_fails("cannot name a region", "open", None, 1, result=None)
    assert_fails("cannot name a region", "remove", None)
    for name in "read", "write":
        assert_fails("the buffer for 1 bytes is NULL", name, region, 0, None, 1)
    assert_fails("not a number", "wait", region, float("nan"), None, None)

    def wait_when_free():
        while library.lambdabed_awg_wait(region, 60, None, None) != 1:
            pass

    waiter = threading.Thread(target=wait_when_free, daemon=True)
    waiter.start()
    while library.lambdabed_awg_flush(region) == 0:
        time.sleep(0.001)
    for name, *values in [*accesses, ("close",)]:
        assert_fails("another thread is using this handle", name, region, *values)
    assert size_of(region) == 64
    own = open_region(b"misused", 0)
    signal(own, host(own), 1)
    waiter.join()
    close(own)
    close(region)
    remove_region(b"misused")


def scramble(name, rounds):
    """All hosts write over one another, and each tells the next what it has in its own part."""
    part = 20000
    region = open_region(name.encode(), 5 * part)
    own, count = host(region), hosts(region)
    dice = random.Random(own)
    for turn in range(int(rounds)):
        half = part // 2
        write(region, count * part + dice.randrange(half), dice.randbytes(half), half)
        place = own * part + turn % count * part // count
        write(region, place, random.Random(place + turn).randbytes(3000), 3000)
        signal(region, (own + 1) % count, place)
        sender, place = wait(region)
        assert sender == (own - 1) % count
        assert read(region, place, 3000) == random.Random(place + turn).randbytes(3000)
    close(region)


def digest(name):
    region = open_region(name.encode(), 0)
    print(hashlib.sha256(read(region, 0, size_of(region))).hexdigest())


def time_accesses(size):
    region, data = open_region(b"timed", int(size)), ctypes.create_string_buffer(int(size))
    time.sleep(0.1)  # The token parks.
    times = [time.monotonic_ns()]
    for access in (lambda: write(region, 0, data, len(data)), lambda: flush(region),
                   lambda: read_into(region, 0, data, len(data))):
        access()
        times.append(time.monotonic_ns())
    print(*(after - before for before, after in zip(times, times[1:])))


globals()[sys.argv[1]](*sys.argv[2:])
