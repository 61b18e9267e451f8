"""Reads a trace in Chrome's format, as `--trace OUT.json` writes it. Times are emulated seconds
from the report's beginning. A process is named as in the file, such as "rank 3 on h1"."""

from dataclasses import dataclass, field
from typing import Any

from . import records
from .errors import FormatError
from .records import FilePath

_MICROSECONDS = 1e6


@dataclass(frozen=True)
class Span:
    """An MPI call, computation, a step of the critical path, a circuit or a time slice."""

    name: str
    process: str
    thread: str
    rank: int | None
    began: float
    seconds: float
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Message:
    """`process` is the sender's. `received` is None if it never was."""

    process: str
    sender: int
    receiver: int
    tag: int
    bytes: int
    sent: float
    received: float | None


@dataclass(frozen=True)
class LinkSample:
    """One direction of a link, from `began` until its next sample. `load` is from 0 to 1."""

    link: str
    to: str
    began: float
    load: float
    queue_bytes: int


@dataclass(frozen=True)
class Trace:
    spans: list[Span] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    link_samples: list[LinkSample] = field(default_factory=list)


@dataclass(frozen=True)
class _Event:
    ph: str
    name: str
    pid: int
    tid: int
    ts: float
    dur: float | None = None
    id: int | None = None
    args: dict[str, Any] | None = None


@dataclass(frozen=True)
class _File:
    traceEvents: list[_Event]


def _argument(event: _Event, name: str, kind: type[records.Record]) -> records.Record:
    if name not in (event.args or {}):
        raise FormatError(f"'args.{name}' is missing")
    return records.decode(kind, (event.args or {})[name], f"args.{name}")


class _Reader:
    def __init__(self, events: list[_Event]) -> None:
        self.trace = Trace()
        self.names = {(event.name, event.tid): _argument(event, "name", str) for event in events
                      if event.ph == "M" and event.name in ("process_name", "thread_name")}
        self.arrivals = {event.id: event.ts / _MICROSECONDS for event in events if event.ph == "f"}

    def name(self, kind: str, number: int) -> str:
        if (kind, number) not in self.names:
            raise FormatError(f"its '{kind}' is missing")
        return self.names[kind, number]

    def rank(self, event: _Event) -> int | None:
        words = self.name("process_name", event.pid).split()
        return int(words[words.index("rank") + 1]) if "rank" in words else None

    def add_span(self, event: _Event) -> None:
        if event.dur is None:
            raise FormatError("'dur' is missing")
        self.trace.spans.append(Span(
            event.name, self.name("process_name", event.pid), self.name("thread_name", event.tid),
            self.rank(event), event.ts / _MICROSECONDS, event.dur / _MICROSECONDS,
            event.args or {}))

    def add_message(self, event: _Event) -> None:
        sender = self.rank(event)
        if sender is None or (event.ph == "s" and event.id not in self.arrivals):
            raise FormatError("an end of its message is missing")
        self.trace.messages.append(Message(
            self.name("process_name", event.pid), sender, _argument(event, "to", int),
            _argument(event, "tag", int), _argument(event, "bytes", int),
            event.ts / _MICROSECONDS, self.arrivals.get(event.id)))

    def add_sample(self, event: _Event) -> None:
        to = next((name.split()[2] for name in event.args or {} if name.startswith("load to ")), "")
        self.trace.link_samples.append(LinkSample(
            event.name, to, event.ts / _MICROSECONDS,
            _argument(event, f"load to {to} (%)", float) / 100,
            _argument(event, f"queue to {to} (bytes)", int)))

    def add(self, event: _Event) -> None:
        if event.ph == "X":
            self.add_span(event)
        elif event.ph == "s" or event.name == "message never received":
            self.add_message(event)
        elif event.ph == "C":
            self.add_sample(event)


def _decode(value: Any) -> Trace:
    events = records.decode(_File, value).traceEvents
    reader = _Reader(events)
    for number, event in enumerate(events):
        try:
            reader.add(event)
        except FormatError as error:
            raise FormatError(f"in 'traceEvents[{number}]', {error}") from None
    return reader.trace


def read_trace(path: FilePath) -> Trace:
    return records.load(path, _decode)
