"""Checked all-to-all exchanges, while a thread of rank 0 swaps whole matchings through the
controller's socket. Prints the number of swaps."""

import json
import os
import socket
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
SIZE = 300_000
swaps = 0
done = threading.Event()


def rotate():
    global swaps
    with socket.socket(socket.AF_UNIX) as control:
        control.connect(os.environ["LAMBDABED_CONTROL"])
        replies = control.makefile()
        while not done.is_set():
            step = swaps % (ranks - 1) + 1
            pairs = [[f"h{a}", f"h{a ^ step}"] for a in range(ranks) if a < a ^ step]
            control.sendall(json.dumps({"op": "circuit-set", "circuits": pairs}).encode() + b"\n")
            reply = json.loads(replies.readline())
            assert sorted(each["hosts"] for each in reply["circuits"]) == pairs, reply
            swaps += 1
            time.sleep(0.001)


def block(source, target, turn):
    return bytes([source, target, turn]) * (SIZE // 3)


driver = threading.Thread(target=rotate)
if rank == 0:
    driver.start()
for turn in range(6):
    buffers = [bytearray(SIZE) for _ in range(ranks)]
    blocks = [block(rank, other, turn) for other in range(ranks)]
    MPI.Request.Waitall([world.Irecv(buffers[other], other) for other in range(ranks)] +
                        [world.Isend(blocks[other], other) for other in range(ranks)])
    assert buffers == [block(other, rank, turn) for other in range(ranks)]
world.Barrier()
if rank == 0:
    done.set()
    driver.join()
    print(swaps)
