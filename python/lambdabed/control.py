"""A client of the controller's API (docs/controller.md). A change has taken effect when its method
returns."""

import json
import socket
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

from . import records, steering
from .errors import FormatError, RequestError
from .records import Record, key, whole
from .reports import LinkCounters
from .steering import Forwarding, Matchings, Pair, Pairs, Route, Routes

_MAX_REQUEST = 1024 * 1024


@dataclass(frozen=True)
class Circuit:
    hosts: tuple[str, str]
    ports: tuple[int, int]
    state: str
    origin: str
    json: dict[str, Any] = whole()


@dataclass(frozen=True)
class Schedule:
    matchings: list[list[tuple[str, str]]]
    forwarding: str
    slice_ns: int
    cycle_ns: int
    threshold: int
    json: dict[str, Any] = whole()


@dataclass(frozen=True)
class Hop:
    network: str
    reason: str
    links: list[str]
    sender: str = key("from")
    receiver: str = key("to")


@dataclass(frozen=True)
class Way:
    share: float
    hops: list[Hop]
    json: dict[str, Any] = whole()


@dataclass(frozen=True)
class _Sent:
    bytes: int
    sender: str = key("from")
    receiver: str = key("to")


def member(reply: dict[str, Any], name: str, kind: type[Record]) -> Record:
    if name not in reply:
        raise FormatError(f"'{name}' is missing from the reply")
    return records.decode(kind, reply[name], name)


class Controller:
    """One thread at a time may use it. It connects at its first request, and again after it has
    lost the connection, as when the controller is restarted."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._connection: tuple[socket.socket, BinaryIO] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection[1].close()
            self._connection[0].close()
        self._connection = None

    def _send(self, request: bytes) -> BinaryIO:
        """A controller that has ended since the last request has seen nothing of this one."""
        if self._connection:
            try:
                self._connection[0].sendall(request)
                return self._connection[1]
            except BrokenPipeError:
                self._disconnect()
        fresh = socket.socket(socket.AF_UNIX)
        self._connection = fresh, fresh.makefile("rb")
        fresh.connect(self._path)
        fresh.sendall(request)
        return self._connection[1]

    def _exchange(self, request: bytes) -> bytes:
        line = self._send(request).readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("it has closed the connection")
        return line

    def request(self, op: str, /, **arguments: Any) -> dict[str, Any]:
        """Makes any request that has one reply."""
        request = json.dumps({"op": op, **arguments}, separators=(",", ":")).encode() + b"\n"
        if len(request) > _MAX_REQUEST:
            raise RequestError(f"{op} takes {len(request)} bytes, and the limit is 1 MiB", True)
        try:
            reply: dict[str, Any] = json.loads(self._exchange(request))
        except BaseException as error:
            self._disconnect()  # or the next request would get the reply to this one
            if isinstance(error, OSError):
                raise RequestError(f"no reply from {self._path}: {error}") from None
            raise
        if not reply["ok"]:
            raise RequestError(reply["error"], reply["bad_input"])
        return reply

    def demand(self) -> Counter[Pair]:
        """The bytes of large messages so far, by sender and destination. Unless there is a live
        planner, the ranks count them from the first call on."""
        listed = member(self.request("demand-list"), "demand", list[_Sent])
        return Counter({(each.sender, each.receiver): each.bytes for each in listed})

    def counters(self) -> dict[str, LinkCounters]:
        links = member(self.request("counters"), "links", list[LinkCounters])
        return {link.name: link for link in links}

    def circuits(self) -> list[Circuit]:
        return member(self.request("circuit-list"), "circuits", list[Circuit])

    def add_circuit(self, a: str, b: str) -> Circuit:
        return member(self.request("circuit-add", a=a, b=b), "circuit", Circuit)

    def delete_circuit(self, a: str, b: str) -> None:
        self.request("circuit-del", a=a, b=b)

    def set_circuits(self, pairs: Pairs) -> list[Circuit]:
        """Swaps the whole matching."""
        reply = self.request("circuit-set", circuits=steering.pairs_json(pairs))
        return member(reply, "circuits", list[Circuit])

    def routes(self) -> list[Route]:
        return member(self.request("route-list"), "routes", list[Route])

    def set_routes(self, routes: Routes) -> None:
        """Replaces all routes."""
        self.request("route-set", routes=steering.routes_json(routes))

    def schedule(self) -> Schedule | None:
        reply = self.request("schedule-list")
        return records.decode(Schedule, reply) if member(reply, "matchings", list[Any]) else None

    def set_schedule(self, matchings: Matchings, slice_seconds: float = 0,
                     forwarding: Forwarding = "direct", *, lengths: Iterable[int] | None = None,
                     threshold: int | None = None) -> None:
        """Runs the matchings in a cycle, in place of all circuits. With none, the schedule ends."""
        schedule = steering.schedule_json(matchings, slice_seconds, forwarding, lengths, threshold)
        self.request("schedule-set", **schedule)
