"""What one member of a class offers, and what another tries on it. The first word says which."""

import ctypes
import json
import mmap
import os
import re
import select
import socket
import struct
import sys
import time

PORT = 5000
FIRST_BYTES = 4 << 20  # of the clock's memory, which hold far more slots than a test uses
BLOCKED_CALL, FREEZE = 18, 19  # in the clock library's table of functions


class BlockedCall(ctypes.Structure):
    _fields_ = [("serial", ctypes.c_uint64), ("rest", ctypes.c_uint64 * 6)]


def say(**facts):
    os.write(1, json.dumps(facts).encode() + b"\n")


def serve():
    """Greets each connection and echoes each datagram, and says which datagrams have come."""
    listener = socket.create_server(("", PORT))
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(("", PORT))
    pmix = next(value for name, value in os.environ.items() if name.startswith("PMIX_SERVER_URI")
                ) if "PMIX_RANK" in os.environ else ":0"
    say(host=socket.gethostname(), process=os.getpid(), pmix=int(pmix.rpartition(":")[2]))
    while True:
        ready, _, _ = select.select([listener, datagrams], [], [])
        if listener in ready:
            with listener.accept()[0] as connection:
                connection.sendall(b"welcome")
        if datagrams in ready:
            data, sender = datagrams.recvfrom(65536)
            say(datagram=data.decode().strip())
            datagrams.sendto(data, sender)


def connect(*places):
    """Prints what each ADDRESS or ADDRESS:PORT says."""
    for place in places:
        address, _, port = place.partition(":")
        try:
            with socket.create_connection((address, int(port or PORT)), timeout=5) as connection:
                print("connected" if port else connection.recv(100).decode())
        except OSError as error:
            print(type(error).__name__)


def send(text, echoes, *addresses):
    """Sends each a datagram of one frame and one of several, and waits for so many echoes."""
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.settimeout(5)
        for address in addresses:
            for size in 100, 4000:
                sender.sendto(text.ljust(size).encode(), (address, PORT))
        for _ in range(int(echoes)):
            sender.recv(65536)


def library_function(index, *types):
    table = (ctypes.c_void_p * (index + 1)).in_dll(ctypes.CDLL(None), "lb_virtual_time_functions")
    return ctypes.CFUNCTYPE(*types)(table[index])


def look(*processes):
    """Says whose slots are in the clock's memory, and whether its settings can be made writable."""
    with open("/proc/self/maps") as maps:
        found = re.findall(r"(\w+)-(\w+) .*memfd:(clock\S*)", maps.read())
    spans = {name: (int(first, 16), int(end, 16) - int(first, 16)) for first, end, name in found}
    memory = b"".join(ctypes.string_at(at, min(size, FIRST_BYTES)) for at, size in spans.values())
    at, size = spans["clock-page"]
    blocked_call = library_function(BLOCKED_CALL, BlockedCall, ctypes.c_int)
    say(own_slot=struct.pack("ii", os.getpid(), os.getpid()) in memory,
        slots=[struct.pack("ii", int(each), int(each)) in memory for each in processes],
        calls=[blocked_call(int(each)).serial > 0 for each in processes],
        writable=ctypes.CDLL(None).mprotect(ctypes.c_void_p(at), size, mmap.PROT_WRITE) == 0)


def overwrite(byte):
    with open("/proc/self/maps") as maps:
        (first,) = re.findall(r"(\w+)-.*memfd:clock-part", maps.read())
    os.mkdir(f"overwrites-{byte}")  # Its output would never arrive.
    ctypes.memset(int(first, 16), int(byte), FIRST_BYTES)
    time.sleep(1000)


def freeze(group):
    library_function(FREEZE, None, ctypes.c_int, ctypes.c_bool)(int(group), True)


def watch_for_pause():
    """Says whether the clock ever jumps by half a quantum, within ten quanta."""
    def oversleeps():
        began = time.monotonic()
        time.sleep(0.01)
        return time.monotonic() - began > 0.05

    say(paused=any(oversleeps() for _ in range(100)))


globals()[sys.argv[1]](*sys.argv[2:])
