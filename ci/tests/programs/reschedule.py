"""Checked all-to-all exchanges, while a thread of rank 0 sends the controller the requests in its
argument, a JSON list."""

import json
import os
import socket
import sys
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
SIZE = 300_000
done = threading.Event()


def change():
    with socket.socket(socket.AF_UNIX) as control:
        control.connect(os.environ["LAMBDABED_CONTROL"])
        replies = control.makefile()
        for request in json.loads(sys.argv[1]):
            time.sleep(0.013)
            control.sendall(json.dumps(request).encode() + b"\n")
            reply = json.loads(replies.readline())
            if not reply["ok"]:
                print(reply, file=sys.stderr)
                world.Abort(1)
    done.set()


def block(turn, source, target):
    return bytes([turn % 256, source, target]) * (SIZE // 3)


if world.rank == 0:
    threading.Thread(target=change).start()
turn, buffer, ranks = 0, bytearray(SIZE * world.size), range(world.size)
while not world.bcast(done.is_set()):
    world.Alltoall(b"".join(block(turn, world.rank, other) for other in ranks), buffer)
    assert buffer == b"".join(block(turn, other, world.rank) for other in ranks)
    turn += 1
