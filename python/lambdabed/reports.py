"""A run's report, and the links' counters. docs/commands.md gives the meaning of each key.

Times are emulated seconds, except for `wall_seconds`. What was not measured is None.
"""

from dataclasses import dataclass
from typing import Any

from . import records
from .errors import FormatError
from .model import Model
from .records import FilePath, key, whole


@dataclass(frozen=True)
class Direction:
    bytes: int
    packets: int
    drops: int
    emulator_drops: int
    sender: str = key("from")
    receiver: str = key("to")


@dataclass(frozen=True)
class LinkCounters:
    name: str
    kind: str
    bytes: int
    directions: tuple[Direction, Direction]


@dataclass(frozen=True)
class Calls:
    count: int
    seconds: float


@dataclass(frozen=True)
class Rank:
    rank: int
    host: str
    payload_bytes: int | None
    wire_bytes: int | None
    relayed_bytes: int | None
    json: dict[str, Any] = whole()
    resent_bytes: int | None = None
    sent_to: dict[int, int] | None = None
    compute_seconds: float | None = None
    mpi_seconds: float | None = None
    calls: dict[str, Calls] | None = None


@dataclass(frozen=True)
class PathPart:
    kind: str
    name: str
    seconds: float
    description: str


@dataclass(frozen=True)
class Job:
    began: float | None
    seconds: float | None
    ranks: list[Rank]
    critical_path: list[PathPart] | None = None


@dataclass(frozen=True)
class Fidelity:
    verdict: str
    reasons: list[str]


@dataclass(frozen=True)
class Event:
    what: str
    at: float
    seconds: float | None
    error: str | None


@dataclass(frozen=True)
class CircuitSpan:
    hosts: tuple[str, str]
    began: float = key("from")
    ended: float | None = key("to")


@dataclass(frozen=True)
class Machine:
    name: str
    cores: int
    speed: float
    hosts: list[str]


@dataclass(frozen=True)
class Report:
    exit_status: int | None
    wall_seconds: float
    seconds: float | None
    plan: str
    fidelity: Fidelity
    topology: Model
    links: list[LinkCounters] | None
    events: list[Event]
    circuit_spans: list[CircuitSpan]
    jobs: list[Job] | None
    json: dict[str, Any] = whole()
    machines: list[Machine] | None = None

    @property
    def job(self) -> Job:
        """The run's only MPI job."""
        if not self.jobs or len(self.jobs) > 1:
            raise FormatError(f"the report has {len(self.jobs or [])} jobs, not one; use `jobs`")
        return self.jobs[0]

    def bytes_on(self, kind: str) -> int:
        """What all links of a kind have carried, such as "uplink" or "optical"."""
        kinds = ["host", "uplink", "direct", "optical", "awg", "management"]
        if kind not in kinds:
            raise ValueError(f"no link is of the kind {kind!r}; use {', '.join(kinds)}")
        if self.links is None:
            raise FormatError("the report has no 'links'; its verdict says why")
        return sum(link.bytes for link in self.links if link.kind == kind)


def decode_report(value: Any) -> Report:
    return records.decode(Report, records.check_format(value))


def read_report(path: FilePath) -> Report:
    return records.load(path, decode_report)
