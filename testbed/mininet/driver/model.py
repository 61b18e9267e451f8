"""What init asks the driver to build. The topology is as lb_topology_json writes it."""

from typing import NotRequired, TypedDict


class BuildError(Exception):
    """The machine refused a step of building the network."""


class Host(TypedDict):
    name: str
    address: str
    management_address: str


class Switch(TypedDict):
    name: str
    datapath_id: int


class End(TypedDict):
    node: str
    port: int
    interface: str
    address: str  # on a host's first NIC of a network


class Direction(TypedDict):
    rate: int | None  # bits a second
    delay_seconds: float


class Link(Direction):
    name: str
    kind: str
    ends: list[End]
    back: NotRequired[Direction]  # if it differs


class Schedule(TypedDict):
    cycle_ns: int


class Optical(TypedDict, total=False):
    rate: int | None
    ports: int
    schedule: Schedule


class Topology(TypedDict):
    mtu: int
    hosts: list[Host]
    switches: list[Switch]
    links: list[Link]
    optical: Optical | None


class Routes(TypedDict):
    """A host's, over the file's `links`."""

    address: str
    interfaces: dict[str, list[str]]  # and the addresses that each leads to


class Machine(TypedDict):
    """One of those over which the cluster is spread. The first is the lead."""

    hosts: list[str]
    address: str  # of a worker, on the management network
    tunnel: str  # the name of the TAP that leads to it


class Specification(TypedDict):
    topology: Topology
    routes: dict[str, Routes]  # by host
    machines: list[Machine]  # empty on one machine
    own_machine: int
    first_seeded_port: int | None  # from which on the clock library chooses TCP's ports
    clock_library: str  # to preload into what is typed at the prompt
    datapath: str  # "kernel" or "userspace"
    private: str  # a folder for the driver's files
    progress: str  # the file to which it appends how far it is
    openflow: str  # the controller's socket
    shell: str  # the socket on which to serve the prompt
