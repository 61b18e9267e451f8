"""Addresses, routes and names, as lines for `ip -batch` and /etc/hosts.

Hosts never ask for a neighbour: Linux's table of them is small, and shared by all namespaces. On
the tree and the optical network every NIC has the same MAC address, and all routes lead through a
gateway that does not exist, whose permanent entry holds that address.
"""

from ipaddress import IPv4Address, IPv4Network

from .model import Host
from .tcp import ROUTE_OPTIONS

PREFIX = 16
SHARED_MAC = "02:00:00:00:00:01"
HEAD_ADDRESS = "10.1.255.254"
ALL_OPTICAL_PORTS = "10.16.0.0/13"
FIRST_TABLE = 100


def management_mac(address: str) -> str:
    return "02:01:" + IPv4Address(address).packed.hex(":")


def address_line(interface: str, address: str) -> str:
    return f"address add {address}/{PREFIX} dev {interface} noprefixroute"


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


def management_lines(address: str, neighbours: list[str]) -> list[str]:
    return [f"address add {address}/{PREFIX} dev mgmt0", "link set mgmt0 up"] + [
        f"neighbour add {other} lladdr {management_mac(other)} dev mgmt0 nud permanent"
        for other in neighbours
    ]


def hosts_file(hosts: list[Host], on_head: bool) -> str:
    lines = ["127.0.0.1 localhost", f"{HEAD_ADDRESS} head"]
    for host in hosts:
        lines.append(f"{host['management_address'] if on_head else host['address']} {host['name']}")
    return "\n".join(lines) + "\n"
