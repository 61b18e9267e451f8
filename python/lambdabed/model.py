"""A topology with every node and link spelt out, as `lambdabed validate --json` prints it.

Rates are in bit/s, and None where they are unlimited.
"""

from dataclasses import dataclass
from typing import Any

from .records import whole


@dataclass(frozen=True)
class Host:
    name: str
    leaf: str | None
    address: str


@dataclass(frozen=True)
class Switch:
    name: str
    kind: str


@dataclass(frozen=True)
class LinkEnd:
    node: str
    port: int
    interface: str


@dataclass(frozen=True)
class Link:
    name: str
    kind: str
    ends: tuple[LinkEnd, LinkEnd]
    rate: int | None
    delay_seconds: float
    jitter_seconds: float
    loss: float
    queue: int | None
    json: dict[str, Any] = whole()


@dataclass(frozen=True)
class Optical:
    rate: int | None
    circuits: int
    ports: int
    setup_seconds: float
    threshold: int
    connect: list[tuple[str, str]]
    json: dict[str, Any] = whole()
    wavelengths: int | None = None


@dataclass(frozen=True)
class Model:
    name: str
    slots: int
    mtu: int
    hosts: list[Host]
    switches: list[Switch]
    links: list[Link]
    optical: Optical | None
    json: dict[str, Any] = whole()
    seed: int | None = None
