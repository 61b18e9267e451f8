"""Usage: scenes.py SCENE ARGUMENT...: small mpi4py programs, each checking what it receives."""

import array
import json
import os
import random
import resource
import signal
import sys
import threading
import time
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
DIGITS = bytes(48 + byte % 10 for byte in range(256))


def payload(kind, size, seed):
    noise = random.Random(seed).randbytes(size)
    return noise.translate(DIGITS) if kind == "digits" else noise


def wait_for(path):
    """Sleeps outside MPI."""
    deadline = time.monotonic() + 100
    while not Path(path).exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def transfer(source, target, size, count, kind="noise", mode="Send"):
    source, target, size = int(source), int(target), int(size)
    if mode == "Bsend":
        MPI.Attach_buffer(bytearray((size + MPI.BSEND_OVERHEAD) * int(count)))
    buffer = bytearray(size)
    for seed in range(int(count)):
        if rank == source:
            getattr(world, mode)(payload(kind, size, seed), target)
        elif rank == target:
            world.Recv(buffer, source)
            assert buffer == payload(kind, size, seed)


def beside_relaying(source, target, relay, partner):
    """While a stream passes through the relay, that exchanges a few messages with its partner, and
    prints how long they have taken."""
    source, target, relay, partner = map(int, (source, target, relay, partner))
    block, message = bytearray(60000), bytearray(4096)
    for _ in range(100 * (rank in (source, target))):
        world.Send(block, target) if rank == source else world.Recv(block, source)
    if rank in (relay, partner):
        began = MPI.Wtime()
        for _ in range(5):
            time.sleep(0.01)
            world.Sendrecv_replace(message, relay + partner - rank)
        if rank == relay:
            print(MPI.Wtime() - began)


def late_receiver(source, target, size, delay):
    """Prints how long the send has taken."""
    data = payload("noise", int(size), 0)
    if rank == int(source):
        began = MPI.Wtime()
        world.Send(data, int(target))
        print(MPI.Wtime() - began)
    elif rank == int(target):
        time.sleep(float(delay))
        buffer = bytearray(len(data))
        world.Recv(buffer, int(source))
        assert buffer == data


def past_a_stream(source, target):
    """Rank 0 keeps its link busy with 16 MiB for rank 1. Part of the way through, it exchanges a
    short message with a rank that it has no connection to, which prints when that has ended."""
    source, target = int(source), int(target)
    block, message = bytearray(32768), bytearray(8)
    began, request = MPI.Wtime(), MPI.REQUEST_NULL
    for number in range(512):
        if rank == 0 and number == 160:
            request = world.Isend(message, target) if source == 0 else world.Irecv(message, source)
        if rank == 0:
            world.Send(block, 1)
        elif rank == 1:
            world.Recv(block, 0)
    request.Wait()
    if rank == source != 0:
        time.sleep(0.1)
        world.Ssend(message, 0)
    elif rank == target != 0:
        world.Recv(message, 0)
    if rank == source + target:
        print(MPI.Wtime() - began)


def past_sleepers(source, target, flag):
    """Everyone else stays outside MPI until the message has arrived."""
    transfer(source, target, 1 << 20, 1)
    if rank == int(target):
        Path(flag).touch()
    elif rank != int(source):
        wait_for(flag)


def overtaken(source, relay, target):
    """One message waits in a stopped relay while 70,000 later ones take the tree."""
    source, relay, target = int(source), int(relay), int(target)
    pid = world.bcast(os.getpid(), relay)
    messages = [payload("noise", 16384, 0)] + [n.to_bytes(4, "little") for n in range(70000)]
    if rank == source:
        os.kill(pid, signal.SIGSTOP)
        requests = [world.Isend(message, target) for message in messages]
        deadline = time.monotonic() + 2
        while time.monotonic() < deadline:
            requests[-1].Test()
        os.kill(pid, signal.SIGCONT)
        MPI.Request.Waitall(requests)
    elif rank == target:
        for message in messages:
            buffer = bytearray(len(message))
            world.Recv(buffer, source)
            assert buffer == message


def all_to_all(size, started, stop):
    """Checked exchanges, from the making of one file until another appears."""
    size, turn, buffer = int(size), 0, bytearray(int(size) * ranks)
    while not world.bcast(turn > 0 and Path(stop).exists()):
        world.Alltoall(payload("noise", size * ranks, turn * ranks + rank), buffer)
        for other in range(ranks):
            sent = payload("noise", size * ranks, turn * ranks + other)
            assert buffer[other * size:][:size] == sent[rank * size:][:size]
        Path(started).touch()
        turn += 1


def streams(commands):
    """Checked messages between the pairs that a file names, "0>2 1>3", until it says "stop"."""
    message, buffer = payload("noise", 100000, 0), bytearray(100000)
    while (text := world.bcast(Path(commands).read_text())) != "stop":
        for source, target in (map(int, pair.split(">")) for pair in text.split()):
            if rank == source:
                world.Send(message, target)
            elif rank == target:
                world.Recv(buffer, source)
                assert buffer == message
        world.Barrier()


def flood(stride, count):
    """All send round a ring at once, and rank 0 starts late. Prints the growth in KiB."""
    stride, size = int(stride), 60000
    message, buffer = payload("noise", size, 1), bytearray(size)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if rank == 0:
        time.sleep(2)
    receives = [world.Irecv(buffer, (rank - stride) % ranks) for _ in range(int(count))]
    sends = [world.Isend(message, (rank + stride) % ranks) for _ in range(int(count))]
    MPI.Request.Waitall(receives + sends)
    assert buffer == message
    growth = world.gather(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    if rank == 0:
        print(json.dumps(growth))


def crowd_a_window():
    """Everyone floods rank 0 with fetches and small updates. Prints its growth in KiB."""
    memory, fetched, one = bytearray(1 << 20), bytearray(1 << 20), array.array("i", [1])
    window = MPI.Win.Create(memory, comm=world)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    window.Fence()
    for _ in range(100 if rank == 1 else 0):
        window.Get(fetched, 0)
    window.Fence()
    for _ in range(50000 if rank else 0):
        window.Accumulate([one, MPI.INT], 0)
    window.Fence()
    if rank == 0:
        assert int.from_bytes(memory[:4], sys.byteorder) == 50000 * (ranks - 1)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    window.Free()


def flush_means_done():
    """A second thread may carry out slow commands while rank 0's first looks at the window."""
    count, over = 1 << 16, threading.Event()
    memory, ones, old = (array.array("i", [value] * count * 2) for value in (0, 1, 0))
    window = MPI.Win.Create(memory, comm=world)
    halves = MPI.INT.Create_vector(count, 1, 2).Commit()

    def poll():
        while rank == 0 and not over.is_set():
            world.Iprobe(1, 9)

    other = threading.Thread(target=poll, daemon=True)
    other.start()
    window.Lock_all()
    for turn in range(1, 11):
        if rank == 1:
            window.Get_accumulate([ones, count, MPI.INT], [old, count, MPI.INT], 0, [0, 1, halves])
            window.Flush(0)
            world.Sendrecv(b"", 0, recvbuf=bytearray())
        else:
            while not world.Iprobe(1, 0):
                pass
            assert memory[-2] == turn
            world.Sendrecv(b"", 1, recvbuf=bytearray())
    window.Unlock_all()
    over.set()
    other.join()
    window.Free()


def no_help_from_the_target():
    window = MPI.Win.Allocate(4, comm=world)
    memory = window.tomemory()
    memory[0] = 0
    world.Barrier()
    if rank == 1:
        window.Lock(0)
        window.Put(b"x", 0)
        window.Unlock(0)
    deadline = time.monotonic() + 30
    while rank == 0 and memory[0] == 0:
        assert time.monotonic() < deadline
    window.Free()


def epochs(count):
    """Rank 0 puts a byte into rank 1's window in each."""
    memory = bytearray(1)
    window, other = MPI.Win.Create(memory, comm=world), world.group.Excl([rank])
    for turn in range(1, int(count) + 1):
        if rank == 0:
            window.Start(other)
            window.Put(bytes([turn]), 1)
            window.Complete()
        else:
            window.Post(other)
            window.Wait()
            assert memory[0] == turn
    window.Free()


def meet_outside_mpi(folder, name):
    Path(folder, f"{name}{rank}").touch()
    deadline = time.monotonic() + 30
    while not Path(folder, f"{name}{1 - rank}").exists():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def no_help_after_an_epoch(folder):
    """Whichever rank ends its epoch first makes no MPI call until the other has too."""
    size = 1 << 20
    memory, own = bytearray(size), bytearray(payload("digits", size, 1))
    window, other = MPI.Win.Create(memory, comm=world), world.group.Excl([rank])
    for name in "Put", "Get":
        if rank == 0:
            window.Start(other)
            getattr(window, name)(own if name == "Put" else memory, 1)
            window.Complete()
        else:
            window.Post(other)
            window.Wait()
        meet_outside_mpi(folder, name)
    assert memory == own
    window.Free()


def uncollected_answer(folder):
    """Rank 0 makes an operation while it has an answer for rank 1, which is outside MPI."""
    size = 5 << 20
    window, result = MPI.Win.Create(bytearray(size), comm=world), bytearray(size)
    window.Lock_all()
    world.Barrier()
    if rank == 1:
        window.Get(result, 0)
        world.Send(b"", 0)
    else:
        world.Recv(bytearray(), 1)
        window.Sync()
        window.Put(b"x", 1)
    meet_outside_mpi(folder, "put")
    window.Unlock_all()
    window.Free()


def die():
    """Rank 1 is killed while rank 0 waits for it."""
    world.Barrier()
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    world.recv(source=1)


def python():
    assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
    assert world.allgather({"rank": [rank] * 5000}) == [{"rank": [r] * 5000} for r in range(ranks)]
    memory = array.array("i", [0] * ranks)
    window = MPI.Win.Create(memory, memory.itemsize, comm=world)
    window.Fence()
    mine = array.array("i", [rank + 1])
    for other in range(ranks):
        window.Put(mine, other, target=rank)
    window.Fence()
    window.Free()
    assert list(memory) == list(range(1, ranks + 1))
    if rank == 0:
        print("passed")


globals()[sys.argv[1]](*sys.argv[2:])
