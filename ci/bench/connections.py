"""Usage: connections.py COUNT SECONDS. Each rank keeps so many TCP connections full, to a random
rank in the other half of the job. Prints the bits a second that arrived in the second half of that
time, in all."""

import json
import random
import selectors
import socket
import struct
import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
count, seconds = int(sys.argv[1]), float(sys.argv[2])
half = world.size // 2
draw = random.Random(1)
targets = draw.sample(range(half, world.size), half) + draw.sample(range(half), half)

listener = socket.create_server(("", 0), backlog=count)
address = world.allgather((socket.gethostname(), listener.getsockname()[1]))[targets[world.rank]]
selector = selectors.DefaultSelector()
for _ in range(count):
    sender = socket.create_connection(address)
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 128 * 1024)
    sender.setblocking(False)
    selector.register(sender, selectors.EVENT_WRITE)
for _ in range(count):
    selector.register(listener.accept()[0], selectors.EVENT_READ)

world.Barrier()
chunk, received, began = bytearray(256 * 1024), 0, time.monotonic()
while (passed := time.monotonic() - began) < seconds:
    for key, events in selector.select(seconds - passed):
        assert isinstance(key.fileobj, socket.socket)
        if events & selectors.EVENT_WRITE:
            key.fileobj.send(chunk)
        else:
            size = key.fileobj.recv_into(chunk)
            received += size if seconds / 2 < time.monotonic() - began < seconds else 0
total = world.allreduce(received)
for key in selector.get_map().values():  # What is still unsent is not to outlast the job.
    assert isinstance(key.fileobj, socket.socket)
    key.fileobj.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    key.fileobj.close()
time.sleep(0.2)
if world.rank == 0:
    print(json.dumps({"rate": 8 * total / (seconds / 2)}))
