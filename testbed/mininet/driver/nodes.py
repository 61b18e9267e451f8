"""Mininet's classes, made to collect their commands in one script for each node.

Stock Mininet runs several programs for every interface, one after another.
"""

import re
import shlex
import subprocess
from typing import Any

import mininet.link
import mininet.log
import mininet.net
import mininet.node

from .model import BuildError

IPERF_TIMEOUT = 15  # emulated seconds, beyond the test's own
IPERF_RATE = r"[\d.]+ \w?bits/sec"


def batch(program: str, lines: list[str]) -> str:
    """A shell command that gives the lines to one run of ip or tc."""
    return "\n".join([f"{program} -batch - <<'END'", *lines, "END"])


def _await_output(node: "Host", pattern: str) -> str:
    """The first match in what a running command prints, or "none"."""
    output = ""
    while not (found := re.search(pattern, output)) and node.waiting:
        output += node.monitor()
    return found[0] if found else "none"


class Network(mininet.net.Mininet):  # type: ignore[misc]
    def __init__(self, **options: object) -> None:
        # Skips Mininet's own initialisation, which changes sysctls of the whole machine.
        mininet.net.Mininet.inited = True
        super().__init__(**options)

    def configLinkStatus(self, src: str, dst: str, status: str) -> None:
        """The prompt's `link` is lambdabed's, so that init and the timekeeper know of it."""
        command = ["lambdabed", "link", "--", f"{src}-{dst}", status]
        subprocess.run(command, stdout=subprocess.DEVNULL)

    def iperf(
        self, hosts: list["Host"] | None = None, l4Type: str = "TCP", udpBw: str = "10M",
        seconds: int = 5,
    ) -> list[str]:
        """Mininet's own waits for ever for a line that Debian's iperf does not print."""
        client, server = hosts or (self.hosts[0], self.hosts[-1])
        mininet.log.output(f"*** Iperf: testing {l4Type} bandwidth between {client} and {server}\n")
        udp = ["-u", "-b", shlex.quote(udpBw)] if l4Type == "UDP" else []
        server.sendCmd("timeout --foreground", seconds + IPERF_TIMEOUT, "iperf -s", *udp[:1])
        _await_output(server, "listening")
        sent = re.search(IPERF_RATE, client.cmd("iperf -c", server.IP(), "-t", seconds, *udp))
        rates = [_await_output(server, IPERF_RATE) if sent else "none", sent[0] if sent else "none"]
        if server.waiting:
            server.sendInt()
            server.waitOutput()
        mininet.log.output(f"*** Results: received {rates[0]}, sent {rates[1]}\n")
        return rates


class IsolatedNode(mininet.node.Node):  # type: ignore[misc]
    """Has its own host name and System V IPC too."""

    def startShell(self, mnopts: str | None = None) -> None:
        # Without -c, which tries every possible descriptor: ours are all closed on exec.
        super().startShell("-d")

    def _popen(self, cmd: list[str], **params: Any) -> "subprocess.Popen[bytes]":
        if self.shell is None:
            # Without mnexec's -n, which insists on a /sys that it can write to. Init mounts one.
            cmd = ["unshare", "--uts", "--ipc", "--net", "--mount", cmd[0], "-d", *cmd[2:]]
        else:
            cmd = ["nsenter", f"--target={self.pid}", "--uts", "--ipc", *cmd]
        return subprocess.Popen(cmd, **params)

    def read(self, size: int = 1024) -> str:
        """Mininet would wait for ever for the prompt of a shell that has died."""
        while not self.readbuf and not self.pollOut.poll(200):
            if self.shell.poll() is not None:
                raise BuildError(f"the shell of {self.name} has ended")
        return str(super().read(size))

    def intfNames(self) -> list[str]:
        return [interface.name for interface in self.intfList()]

    @classmethod
    def setup(cls) -> None:
        """Missing programs show when they are run."""


class Host(IsolatedNode, mininet.node.Host):  # type: ignore[misc]
    pass


class Switch(IsolatedNode, mininet.node.Switch):  # type: ignore[misc]
    """Init runs the Open vSwitch daemons in this node's namespaces."""

    controlIntf = None

    def defaultIntf(self) -> Any:
        return mininet.node.Node.defaultIntf(self)

    def dpctl(self, command: str, *arguments: str) -> str:
        return str(self.cmd("ovs-ofctl -O OpenFlow13", command, self.name, *arguments))


class Interface(mininet.link.Intf):  # type: ignore[misc]
    def config(self, ip: str | None = None, **_params: object) -> dict[str, object]:
        self.ip = ip
        return {}

    def __str__(self) -> str:
        return f"{self.node.name}-{self.name}"  # Every node has the same names.


class TapLink(mininet.link.Link):  # type: ignore[misc]
    @classmethod
    def makeIntfPair(cls, *_arguments: object, **_options: object) -> None:
        """Each node makes its own end."""
