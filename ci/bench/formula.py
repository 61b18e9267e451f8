"""What a transfer takes on ideal links, with an MTU of 1,500 bytes and hosts that take no time."""

import math

KIB, MIB = 1 << 10, 1 << 20
SEGMENT, FRAME, ACK = 1448, 1514, 66  # bytes
MPI_HEADERS = 22  # of stock tcp and ob1, on each fragment
FRAGMENT = 128 * KIB
RENDEZVOUS_FROM = 64 * KIB
RENDEZVOUS = 2 * (ACK + 48)  # a request and its answer


def framed(size: float) -> float:
    stream = size + MPI_HEADERS * math.ceil(size / FRAGMENT)
    return stream + (FRAME - SEGMENT) * math.ceil(stream / SEGMENT)


def one_way(size: int, rates: list[float]) -> float:
    """Store and forward: all frames pass the slowest link, and the last passes the others too."""
    per_byte = [8 / rate for rate in rates]
    seconds = framed(size) * max(per_byte)
    seconds += min(framed(size), FRAME) * (sum(per_byte) - max(per_byte))
    return seconds + (RENDEZVOUS * sum(per_byte) if size >= RENDEZVOUS_FROM else 0)


def both_ways(size: int, share: float) -> float:
    """A link also carries the other direction's acknowledgements: one for two frames."""
    return 8 * framed(size) * (1 + ACK / FRAME / 2) / share
