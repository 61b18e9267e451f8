"""Addresses, routes and names, as lines for `ip -batch` and /etc/hosts.

Hosts never ask for a neighbour: Linux's table of them is small, and shared by all namespaces. On
the tree and the optical network every NIC has the same MAC address, and all routes lead through a
gateway that does not exist, whose permanent entry holds that address. On the management
network the head node is the gateway. So a host has one entry for each NIC, however many hosts
there are.
"""

from ipaddress import IPv4Address, IPv4Network

from .model import Host
from .tcp import ROUTE_OPTIONS, UNTIMED_OPTIONS

PREFIX = 16
SHARED_MAC = "02:00:00:00:00:01"
LOOPBACK = "127.0.0.1"
HEAD_ADDRESS = "10.1.255.254"
ALL_OPTICAL_PORTS = "10.16.0.0/13"
FIRST_TABLE = 100
FROM_LEAD_TABLE = 99


def management_mac(address: str) -> str:
    return "02:01:" + IPv4Address(address).packed.hex(":")


def _local_route_line(interface: str, target: str, source: str) -> str:
    """Replaces the route that the kernel has made for a node's own address."""
    return (f"route replace local {target} dev {interface} table local proto kernel src {source} "
            + UNTIMED_OPTIONS)


def loopback_lines() -> list[str]:
    return ["link set lo up",
            *(_local_route_line("lo", target, LOOPBACK) for target in (LOOPBACK, "127.0.0.0/8"))]


def address_lines(interface: str, address: str) -> list[str]:
    return [f"address add {address}/{PREFIX} dev {interface} noprefixroute",
            _local_route_line(interface, address, address)]


def rule_line(address: str, nic: int) -> str:
    """A socket's own address picks the optical port, and so the circuit."""
    return f"rule add from {address} table {FIRST_TABLE + nic}"


def route_lines(
    interface: str, address: str, optical_nic: int | None, hosts: list[str] | None
) -> list[str]:
    """The interface leads to those hosts, or else to its whole network."""
    network = IPv4Network((address, PREFIX), strict=False)
    gateway = network[-2]
    next_hop = f"via {gateway} dev {interface} onlink src {address} {ROUTE_OPTIONS}"
    targets = [str(network)] if hosts is None else hosts
    lines = [
        f"neighbour replace {gateway} lladdr {SHARED_MAC} dev {interface} nud permanent",
        *(f"route replace {target} {next_hop}" for target in targets),
    ]
    if optical_nic is not None:
        table = FIRST_TABLE + optical_nic
        lines.append(f"route replace {ALL_OPTICAL_PORTS} {next_hop} table {table}")
    return lines


def _neighbour_line(interface: str, address: str) -> str:
    return f"neighbour add {address} lladdr {management_mac(address)} dev {interface} nud permanent"


def head_lines(address: str) -> list[str]:
    """The head node's mgmt0 only holds its address. A bridge without ports needs no module that
    a container would lack."""
    return [
        f"link add name mgmt0 address {management_mac(address)} type bridge mcast_snooping 0",
        "link set mgmt0 up",
        *address_lines("mgmt0", address),
    ]


def management_link_lines(name: str, address: str, pid: int, on_worker: bool) -> list[str]:
    """For the head node, whose end of a host's link has the host's name."""
    options = f"table {FROM_LEAD_TABLE}" if on_worker else f"src {HEAD_ADDRESS} {UNTIMED_OPTIONS}"
    return [
        f"link add name {name} address {management_mac(HEAD_ADDRESS)} up type veth "
        f"peer name mgmt0 address {management_mac(address)} netns {pid}",
        _neighbour_line(name, address),
        f"route add {address} dev {name} {options}",
    ]


def tunnel_lines(tunnel: str, own: str, other: str, targets: list[str]) -> list[str]:
    """For a TAP between the lead and a worker, which have those addresses."""
    return [
        f"link set {tunnel} address {management_mac(own)} up",
        _neighbour_line(tunnel, other),
        *(f"route add {target} via {other} dev {tunnel} onlink src {own} {UNTIMED_OPTIONS}"
          for target in targets),
    ]


def worker_lines(tunnel: str, address: str) -> list[str]:
    """A worker passes on to its hosts only what comes from the lead. So the lead counts every
    packet from host to host, as on one machine."""
    network = IPv4Network((address, PREFIX), strict=False)
    return [*tunnel_lines(tunnel, address, HEAD_ADDRESS, [str(network)]),
            f"rule add iif {tunnel} table {FROM_LEAD_TABLE}"]


def management_lines(address: str) -> list[str]:
    """For the host."""
    network = IPv4Network((address, PREFIX), strict=False)
    return [
        "link set mgmt0 up",
        *address_lines("mgmt0", address),
        _neighbour_line("mgmt0", HEAD_ADDRESS),
        f"route add {network} via {HEAD_ADDRESS} dev mgmt0 onlink src {address} {UNTIMED_OPTIONS}",
    ]


def hosts_file(hosts: list[Host], on_head: bool) -> str:
    lines = [f"{LOOPBACK} localhost", f"{HEAD_ADDRESS} head"]
    for host in hosts:
        lines.append(f"{host['management_address'] if on_head else host['address']} {host['name']}")
    return "\n".join(lines) + "\n"
