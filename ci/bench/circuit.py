"""A job of two ranks. The first asks for a circuit, and sends frames back to back around the end of
its set-up. The second prints when the first of them came, in seconds from the request."""

import json
import os
import socket
import sys
import time

from mpi4py import MPI

PORT, FRAMES = 5000, 64
address, setup = sys.argv[1], float(sys.argv[2])
frame_time = float(sys.argv[3])
with socket.socket(type=socket.SOCK_DGRAM) as link, socket.socket(socket.AF_UNIX) as control:
    link.bind(("", PORT))
    MPI.COMM_WORLD.Barrier()
    if MPI.COMM_WORLD.rank == 0:
        control.connect(os.environ["LAMBDABED_CONTROL"])
        asked = time.monotonic()
        control.sendall(b'{"op":"circuit-add","a":"h0","b":"h1"}\n')
        time.sleep(setup - FRAMES / 3 * frame_time)
        for _ in range(FRAMES):
            link.sendto(bytes(1472), (address, PORT))
        MPI.COMM_WORLD.send(asked, 1)
    else:
        link.recv(1)
        came = time.monotonic()
        print(json.dumps({"seconds": came - MPI.COMM_WORLD.recv()}))
