"""Builds the network, tells init, and then serves Mininet's prompt."""

import json
import socket
from pathlib import Path

from .model import BuildError, Specification


def main(specification_path: Path, channel_fd: int) -> int:
    spec: Specification = json.loads(specification_path.read_text())
    with socket.socket(fileno=channel_fd) as channel:
        channel.set_inheritable(False)

        def answer(**reply: object) -> None:
            channel.sendall(json.dumps(reply).encode() + b"\n")

        try:
            from .network import build
            from .shell import PromptServer

            network = build(spec)
            server = PromptServer(network, spec["shell"], spec["clock_library"])
        except (BuildError, ImportError, OSError) as problem:
            answer(ok=False, error=f"{problem}\n`lambdabed doctor` may know the cure")
            return 1
        topology = spec["topology"]
        names = [host["name"] for host in topology["hosts"]]
        names += [switch["name"] for switch in topology["switches"]]
        answer(ok=True, shells=[network[name].pid if name in network else 0 for name in names])
    server.serve()
    return 0
