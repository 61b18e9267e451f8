"""A live cluster: its controller, and the verbs that act on it."""

import json
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .command import Invocation, Word, operand, words_of
from .control import Controller, Way, member
from .errors import CommandError
from .jobs import Result, run_reported
from .records import FilePath, whole
from .topology import AnyTopology, topology_word


@dataclass(frozen=True)
class LinkState:
    name: str
    kind: str
    up: bool
    rate: int | None
    delay_seconds: float
    jitter_seconds: float
    loss: float
    queue: int | None
    json: dict[str, Any] = whole()


class _Foreground:
    """`up --foreground`. Once the cluster is up, what it or a planner prints is passed on."""

    def __init__(self, call: Invocation, topology: str, name: str) -> None:
        self.process = call.start(topology, stderr=subprocess.PIPE)
        self.lines: deque[str] = deque(maxlen=100)
        self.reader = threading.Thread(target=self._pass_on, daemon=True)
        try:
            for line in self.process.stderr or ():
                if f"lambdabed: the cluster '{name}' is up" in line:
                    sys.stderr.writelines(self.lines)
                    self.lines.clear()
                    self.reader.start()
                    return
                self.lines.append(line)
        except BaseException:
            self.process.terminate()
            raise
        self.process.communicate()
        raise CommandError("".join(self.lines), self.process.returncode)

    def _pass_on(self) -> None:
        for line in self.process.stderr or ():
            self.lines.append(line)
            sys.stderr.write(line)

    def end(self) -> None:
        with self.process:
            self.process.terminate()
            self.reader.join()
        if self.process.returncode != 0:
            raise CommandError("".join(self.lines), self.process.returncode)


class Cluster(Controller):
    """Get one from `up` or `connect`, and use it in a `with` statement."""

    def __init__(self, name: str, control_socket: str) -> None:
        super().__init__(control_socket)
        self.name = name
        self._foreground: _Foreground | None = None

    def close(self) -> None:
        """Takes the cluster down if `up` has made it."""
        super().close()
        foreground, self._foreground = self._foreground, None
        if foreground:
            foreground.end()

    def _ask(self, verb: str, /, *words: str, **options: Word | None) -> dict[str, Any]:
        with Invocation(verb, name=self.name, json=True, **options) as call:
            return dict(json.loads(call.run(*words).stdout))

    def status(self) -> dict[str, Any]:
        """What `status --json` prints, whether or not the cluster is ready."""
        return _status(self.name)

    def mpirun(self, arguments: Iterable[Word], *, report: FilePath | None = None,
               check: bool = True, **options: Word | None) -> Result:
        """Like `run`, with mpirun's arguments. Another thread may steer the cluster meanwhile."""
        with Invocation("mpirun", name=self.name, **options) as call:
            return run_reported(call, words_of(arguments), report, check)

    def exec(self, host: str, command: Iterable[Word], **options: Word | None) -> str:
        """Runs a command on a host, and returns its output."""
        with Invocation("exec", name=self.name, **options) as call:
            return call.run(operand(host), "--", *words_of(command)).stdout

    def sleep(self, seconds: float) -> None:
        """Waits for emulated time: on a host exactly so long, and anywhere else at least."""
        if os.environ.get("LAMBDABED_CLUSTER") == self.name and socket.gethostname() != "head":
            time.sleep(seconds)
        else:
            self.exec("h0", ["sleep", "--", f"{seconds:.9f}"])

    def links(self) -> dict[str, LinkState]:
        return {link.name: link for link in member(self._ask("link"), "links", list[LinkState])}

    def set_link(self, name: str, *, up: bool | None = None, **settings: Word | None) -> LinkState:
        """set_link("s0-s4", rate="10Mbit", delay="5ms"), or set_link("s0-s4", up=False)"""
        state = [] if up is None else ["up" if up else "down"]
        reply = self._ask("link", operand(name), *state, **settings)
        return member(reply, "links", list[LinkState])[0]

    def explain(self, sender: str, destination: str, size: int | None = None) -> list[Way]:
        """The paths of a message, which is a large one by default."""
        reply = self._ask("explain", operand(sender), operand(destination),
                          size=None if size is None else f"{size}B")
        return member(reply, "ways", list[Way])


def _status(name: str | None) -> dict[str, Any]:
    with Invocation("status", name=name, json=True) as call:
        done = call.run(check=False)
    if not done.stdout:
        raise CommandError(done.stderr, done.returncode)
    return dict(json.loads(done.stdout))


def connect(name: str | None = None) -> Cluster:
    """A cluster that is up: by default the one that this script runs in, or as for the verbs."""
    inside, control = os.environ.get("LAMBDABED_CLUSTER"), os.environ.get("LAMBDABED_CONTROL")
    if inside and control and name in (None, inside):
        return Cluster(inside, control)
    status = _status(name)
    return Cluster(status["name"], status["control_socket"])


def up(topology: AnyTopology, *, name: str | None = None, **options: Word | None) -> Cluster:
    """Starts a cluster. It ends when it is closed, or when the calling thread ends."""
    name = name or f"python-{secrets.token_hex(6)}"
    with Invocation("up", name=name, foreground=True, **options) as call:
        foreground = _Foreground(call, topology_word(call, topology), name)
    try:
        cluster = Cluster(name, _status(name)["control_socket"])
    except BaseException:
        foreground.end()
        raise
    cluster._foreground = foreground
    return cluster
