"""What a transfer of stock tcp takes on ideal links, with an MTU of 1,500 bytes."""

import math

KIB, MIB = 1 << 10, 1 << 20
SEGMENT, FRAME, ACK = 1448, 1514, 66  # bytes
MPI_HEADERS = 22  # of stock tcp and ob1, on each fragment
FRAGMENT = 128 * KIB
RENDEZVOUS_FROM = 64 * KIB
REQUEST = ACK + 48  # of a rendezvous, and as much for its answer
OVERHEAD = 1e-6  # at each end of a message


def framed(size: float) -> float:
    stream = size + MPI_HEADERS * max(math.ceil(size / FRAGMENT), 1)
    return stream + (FRAME - SEGMENT) * math.ceil(stream / SEGMENT)


def crossing(size: float, rates: list[float], delay: float) -> float:
    """Store and forward: all frames pass the slowest link, and one passes the others too."""
    per_byte = [8 / rate for rate in rates]
    others = min(size, FRAME) * (sum(per_byte) - max(per_byte))
    return size * max(per_byte) + others + len(rates) * delay


def one_way(size: int, rates: list[float], delay: float) -> float:
    rendezvous = 2 * crossing(REQUEST, rates, delay) if size >= RENDEZVOUS_FROM else 0
    return 2 * OVERHEAD + rendezvous + crossing(framed(size), rates, delay)
