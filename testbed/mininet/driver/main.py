"""Builds the network, tells init, and then serves Mininet's prompt."""

import json
import socket
from pathlib import Path

from .model import BuildError, Order


def main(order_path: str, channel_fd: int) -> int:
    order: Order = json.loads(Path(order_path).read_text())
    with socket.socket(fileno=channel_fd) as channel:
        channel.set_inheritable(False)

        def answer(**reply: object) -> None:
            channel.sendall(json.dumps(reply).encode() + b"\n")

        try:
            from .network import build
            from .shell import PromptServer

            network = build(order)
            server = PromptServer(network, order["shell"], order["clock_library"])
        except (BuildError, ImportError) as problem:
            answer(ok=False, error=f"{problem}\n`sudo lambdabed doctor` may know the cure")
            return 1
        answer(ok=True, shells={node.name: node.pid for node in network.values()})
    server.serve()
    return 0
