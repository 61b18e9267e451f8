"""Mininet's prompt, for `lambdabed shell`.

That command sends the requests "spawn" and "signal" of testbed/init/protocol.h, as it does to init.
"""

import json
import os
import secrets
import select
import shlex
import signal
import socket
import sys
import time
import traceback
from typing import Any, NoReturn

import mininet.cli
import mininet.log

from .model import BuildError
from .nodes import IsolatedNode, Network

MAX_DESCRIPTORS = 251
TIMEOUT_SECONDS = 10
SHELL_PROMPT = "\x7f"
# Only for root does the loader preload a library into a program with file capabilities. An exec
# that is itself on the clock gets around that.
PING = 'ping() { env ping "$@"; }'


def _receive(connection: socket.socket) -> tuple[dict[str, Any], list[int]]:
    """An empty message means that the client has gone."""
    try:
        _, fds, _, _ = socket.recv_fds(connection, 1, MAX_DESCRIPTORS)
    except ConnectionError:
        fds = []
    if not fds:
        return {}, []
    with open(fds[0], "rb") as body:
        body.seek(0)
        return json.load(body), fds[1:]


def _send(connection: socket.socket, **message: object) -> None:
    with open(os.memfd_create("message"), "w") as body:
        json.dump(message, body)
        body.flush()
        try:
            socket.send_fds(connection, [b"m"], [body.fileno()])
        except ConnectionError:
            pass


class Prompt(mininet.cli.CLI):  # type: ignore[misc]
    def __init__(self, network: Network) -> None:
        if not sys.stdin.isatty():
            self.prompt = ""
        super().__init__(network, stdin=sys.stdin)

    def waitForNode(self, node: IsolatedNode) -> None:
        """Piped lines are commands for the prompt, not keys for the running program."""
        if self.isatty():
            super().waitForNode(node)
        while node.waiting:
            mininet.log.output(node.monitor())

    def do_switch(self, _line: str) -> None:
        """Not supported: the testbed keeps every switch running. Use `link` instead."""
        mininet.log.error(f"{self.do_switch.__doc__}\n")


def _await_shells(network: Network, suffix: str) -> None:
    """Discards what each node's shell prints, up to the suffix."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    for node in network.values():
        output = ""
        while not output.endswith(suffix):
            left = deadline - time.monotonic()
            if not node.pollOut.poll(1000 * max(left, 0)) or left < -TIMEOUT_SECONDS:
                mininet.log.error(f"the shell of {node.name} does not answer\n")
                break
            output = output[-len(suffix):] + node.read()


def _enter_folder(network: Network, folder: bytes) -> None:
    os.chdir(folder)
    token = secrets.token_hex(8)
    path = "".join(f"\\x{byte:02x}" for byte in folder)
    for node in network.values():
        node.write(f"cd $'{path}'; echo {token}\n")
    _await_shells(network, f"{token}\r\n{SHELL_PROMPT}")


def _interrupt_shells(network: Network) -> None:
    """Ends the command that a killed prompt may have left running."""
    for node in network.values():
        node.sendInt()
    _await_shells(network, SHELL_PROMPT)


def _become_prompt(network: Network, request: dict[str, Any], fds: list[int]) -> NoReturn:
    status = 1
    try:
        for number, fd in zip(request["descriptors"], fds):
            if number <= 2:
                os.dup2(fd, number)
            os.close(fd)
        sys.stdin = open(0, errors="replace", closefd=False)
        sys.stdout = open(1, "w", buffering=1, errors="replace", closefd=False)
        mininet.log.lg.handlers[0].setStream(sys.stdout)
        mininet.log.setLogLevel("output")
        _enter_folder(network, request["folder"].encode("latin-1"))
        Prompt(network)
        sys.stdout.flush()
        status = 0
    except (BuildError, OSError) as problem:
        print(f"lambdabed: {problem}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


class PromptServer:
    """Serves one client at a time, since all would share the nodes' shells.

    Each prompt is a child process, so that nothing typed there can end the driver.
    """

    def __init__(self, network: Network, path: str, clock_library: str) -> None:
        self.network = network
        for host in network.hosts:  # The shells stay off the clock, and what they start is on it.
            host.sendCmd(f"export LD_PRELOAD={shlex.quote(clock_library)}; {PING}")
        for host in network.hosts:
            host.waitOutput()
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(path)
        os.chmod(path, 0o600)
        self.listener.listen()

    def serve(self) -> None:
        while True:
            with self.listener.accept()[0] as connection:
                request, fds = _receive(connection)
                if not request:
                    continue
                pid = os.fork()
                if pid == 0:
                    os.setsid()
                    _become_prompt(self.network, request, fds)
                for fd in fds:
                    os.close(fd)
                status = self._supervise(connection, pid)
                _send(connection, ok=True, status=status)
            if status != 0:
                _interrupt_shells(self.network)

    def _refuse_client(self) -> None:
        with self.listener.accept()[0] as connection:
            for fd in _receive(connection)[1]:
                os.close(fd)
            _send(connection, ok=False, error="the prompt is open elsewhere; leave that one first")

    def _supervise(self, connection: socket.socket, pid: int) -> int:
        """Passes signals on until the prompt ends, and returns its exit status."""
        process = os.pidfd_open(pid)
        watched = select.poll()
        for fd in (process, connection.fileno(), self.listener.fileno()):
            watched.register(fd, select.POLLIN)
        while process not in (ready := dict(watched.poll())):
            if connection.fileno() not in ready:
                self._refuse_client()
                continue
            number = _receive(connection)[0].get("number", signal.SIGKILL)
            try:
                os.killpg(pid, number)
            except ProcessLookupError:
                os.kill(pid, number)
            if number == signal.SIGKILL:
                break
        os.close(process)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return status if status >= 0 else 128 - status
