"""Usage: mistakes.py MODE: mistakes in mpi4py. Tests look for the marks in the comments."""

import sys
import threading

from mpi4py import MPI

world = MPI.COMM_WORLD


class Halo:
    def échange(self, peer):
        world.send("edge", peer, tag=1)
        return world.recv(source=peer, tag=2)  # receive


def rest():
    threading.Event().wait()  # rest


def deadlock():
    """`map` is C, so the interpreter is entered anew."""
    threading.Thread(target=rest, daemon=True).start()
    return list(map(Halo().échange, [1 - world.rank]))  # map


def nowhere():
    if world.rank == 1:
        world.Send(b"x", 9)  # nowhere


globals()[sys.argv[1]]()  # module
