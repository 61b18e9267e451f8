"""Supervises a planner, which runs in a child process, the worker.

The runner passes requests and replies on, each a JSON object on a line. It executes none of the
user's code. So it can always say where a worker has crashed or is stuck, also inside a C extension,
and end that with all of its children once the cluster has gone.
"""

import contextlib
import faulthandler
import json
import os
import re
import select
import signal
import socket
import sys
import time
from typing import Any

from . import worker

GRACE_SECONDS = 3  # for a worker to write its stack, or to flush its files and exit


class _Supervisor:
    def __init__(self, path: str, client: socket.socket) -> None:
        self.path = path
        self.client = client
        self.timeout = 0.0
        self.stacks = open(os.memfd_create("stacks"), "rb")
        self.socket, far = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            os.setpgid(0, 0)
            client.close()
            self.socket.close()
            faulthandler.enable(self.stacks, all_threads=False)
            faulthandler.register(signal.SIGRTMAX, self.stacks, chain=True)
            worker.serve(path, far)
            sys.exit()
        os.setpgid(self.pid, self.pid)
        far.close()
        self.ended = os.pidfd_open(self.pid)
        self.replies = self.socket.makefile("rb")

    def _has_ended_within(self, seconds: float) -> bool:
        return bool(select.select([self.ended], [], [], seconds)[0])

    def _failure(self, cause: str) -> dict[str, Any]:
        """The innermost frame comes first in a stack, and its path is in ASCII."""
        self.stacks.seek(0)
        name = re.escape(os.path.abspath(self.path).encode("ascii", "backslashreplace"))
        frame = re.search(rb'File "%s", line (\d+)' % name, self.stacks.read())
        return worker.failure(worker.place(self.path, int(frame[1]) if frame else None), cause)

    def _death(self) -> dict[str, Any]:
        end = self._has_ended_within(GRACE_SECONDS) and os.waitid(
            os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        if not end:
            return self._failure("it has closed the descriptor on which it was to answer")
        if end.si_code == os.CLD_EXITED:
            return self._failure(f"its process has exited with status {end.si_status}")
        return self._failure(f"its process has died: {signal.strsignal(end.si_status)}")

    def _overrun(self) -> dict[str, Any]:
        os.kill(self.pid, signal.SIGRTMAX)
        self._has_ended_within(GRACE_SECONDS)
        return self._failure(f"it was still here after {self.timeout:g} s of real time; make it "
                             "quicker, or raise --plan-timeout")

    def ask(self, line: bytes) -> dict[str, Any]:
        """Raises ConnectionError if the client leaves meanwhile."""
        with contextlib.suppress(ConnectionError):
            self.socket.sendall(line)
        watched = select.poll()
        watched.register(self.socket, select.POLLIN)
        watched.register(self.ended, select.POLLIN)
        watched.register(self.client, select.POLLRDHUP)
        deadline = time.monotonic() + self.timeout
        ready: dict[int, int] = {}
        while not ready and (left := deadline - time.monotonic()) > 0:
            ready = dict(watched.poll(1000 * min(left, 3600)))
        if self.client.fileno() in ready:
            os.killpg(self.pid, signal.SIGKILL)
            raise ConnectionError
        if not ready:
            return self._overrun()
        with contextlib.suppress(ConnectionError, ValueError):
            if self.socket.fileno() in ready:
                return dict(json.loads(self.replies.readline()))
        return self._death()

    def end(self) -> None:
        self.socket.shutdown(socket.SHUT_RDWR)
        self._has_ended_within(GRACE_SECONDS)
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)


def serve(path: str, client: socket.socket) -> None:
    """Returns when the client has gone, or the planner has failed."""
    supervisor = _Supervisor(path, client)
    try:
        for line in client.makefile("rb"):
            request = json.loads(line)
            if request["op"] == "load":
                supervisor.timeout = request["timeout_ns"] / 1e9
            elif request["op"] == "log":
                worker.print_into(request["path"])
            reply = supervisor.ask(line) | {"serial": request["serial"]}
            client.sendall(json.dumps(reply).encode() + b"\n")
            if not reply["ok"]:
                break
    except ConnectionError:
        pass  # The cluster has ended.
    finally:
        supervisor.end()
