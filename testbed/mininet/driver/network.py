"""Builds the nodes and links of a topology. Runs on the head node, with init's capabilities."""

import subprocess
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from os import cpu_count
from pathlib import Path
from shlex import quote
from tempfile import TemporaryFile
from typing import Any

from . import addressing, database, model, tcp
from .nodes import Host, Interface, IsolatedNode, Network, Switch, TapLink, batch

WORKERS = 2 * (cpu_count() or 1)

# A new namespace inherits the machine's settings. Idle links must carry nothing, and a packet may
# come in over a circuit on another port than the one that has its address. When routes change, a
# host may send a packet back the way that it came.
SYSCTLS = """
for file in /proc/sys/net/ipv6/conf/*/disable_ipv6; do [ ! -e $file ] || echo 1 >$file; done
for file in /proc/sys/net/ipv4/conf/*/{rp_filter,send_redirects}; do echo 0 >$file; done
echo 0 >/proc/sys/net/ipv4/ip_forward
echo 255 >/proc/sys/net/ipv4/ip_default_ttl
"""

MAX_PING_GROUP = 2**31 - 1
# What a node may send before the timekeeper reads it. A switch is asked about one frame at a time,
# and the kernel allocates each queue in full.
HOST_TAP_PACKETS = 10000
SWITCH_TAP_PACKETS = 1000
TUNNEL_PACKETS = 32767  # for all hosts of a machine; some kernels allow no more


def _allow_ping() -> str:
    """The range may name only groups that the user namespace knows."""
    ranges = [line.split() for line in Path("/proc/self/gid_map").read_text().splitlines()]
    last = min(max(int(first) + int(count) for first, _, count in ranges) - 1, MAX_PING_GROUP)
    first = min(int(first) for first, _, _ in ranges)
    return f"echo {first} {last} >/proc/sys/net/ipv4/ping_group_range || true"


def _run(name: str, script: list[str], node: IsolatedNode | None = None) -> None:
    """Runs the script in a node, or else here."""
    enter = ["nsenter", f"--target={node.pid}", "--net", "--mount", "--uts"] if node else []
    with TemporaryFile("w+") as file:  # From a pipe, bash would read one byte at a time.
        print(*script, sep="\n", file=file)
        file.seek(0)
        done = subprocess.run([*enter, "bash", "-es"], stdin=file, capture_output=True, text=True)
    if done.returncode != 0:
        raise model.BuildError(f"cannot set up {name}: {done.stderr.strip()}")


class Builder:
    def __init__(self, spec: model.Specification) -> None:
        self.spec = spec
        self.topology = spec["topology"]
        own = spec["own_machine"]
        elsewhere = {name for number, machine in enumerate(spec["machines"]) if number != own
                     for name in machine["hosts"]}
        self.is_worker = own > 0
        self.hosts = [host for host in self.topology["hosts"] if host["name"] not in elsewhere]
        self.switches = [] if self.is_worker else self.topology["switches"]
        self.private = Path(spec["private"])
        self.sysctls = SYSCTLS + _allow_ping()
        self.tcp_settings = tcp.settings(self.topology)
        self.network = Network(
            host=Host, switch=Switch, link=TapLink, intf=Interface, controller=None, build=False
        )

    def report_progress(self, done: str, tasks: Iterable[Future[Any]]) -> None:
        """Waits for each node's task. The command that starts the cluster shows the file."""
        nodes = len(self.hosts) + len(self.switches)
        with open(self.spec["progress"], "a", buffering=1) as file:
            for count, task in enumerate(as_completed(tasks), 1):
                task.result()
                file.write(f"{count} of {nodes} nodes are {done}\n")

    def add_nodes(self) -> None:
        """Starts the nodes' shells side by side, and hands the nodes to Mininet in order."""
        with ThreadPoolExecutor(WORKERS) as pool:
            hosts = [pool.submit(Host, host["name"], management=host["management_address"])
                     for host in self.hosts]
            switches = [pool.submit(Switch, switch["name"], dpid=f"{switch['datapath_id']:x}")
                        for switch in self.switches]
            self.report_progress("made", [*hosts, *switches])
        for add, started in (self.network.addHost, hosts), (self.network.addSwitch, switches):
            for node in (future.result() for future in started):
                add(node.name, cls=lambda _name, made=node, **_defaults: made)

    def add_end(self, end: model.End, kind: str) -> None:
        """Of a link whose other end is on another machine."""
        node = self.network[end["node"]]
        on_host = isinstance(node, Host)
        Interface(end["interface"], node=node, port=None if on_host else end["port"],
                  mac=addressing.SHARED_MAC if on_host else Network.randMac(),
                  moveIntfFn=lambda *_: None, ip=end.get("address"), kind=kind)

    def add_links(self) -> None:
        for link in self.topology["links"]:
            here = [end for end in link["ends"] if end["node"] in self.network]
            if len(here) == 1:
                self.add_end(here[0], link["kind"])
            if len(here) < 2:
                continue
            lower, upper = link["ends"]
            on_host = [isinstance(self.network[end["node"]], Host) for end in link["ends"]]
            macs = [addressing.SHARED_MAC if each else Network.randMac() for each in on_host]
            self.network.addLink(
                lower["node"],
                upper["node"],
                port1=None if on_host[0] else lower["port"],
                port2=None if on_host[1] else upper["port"],
                intfName1=lower["interface"],
                intfName2=upper["interface"],
                addr1=macs[0],
                addr2=macs[1],
                params1={"ip": lower.get("address")},
                params2={"ip": upper.get("address")},
                kind=link["kind"],
            )

    def use_hosts_file(self, on_head: bool) -> str:
        path = self.private / ("hosts-on-head" if on_head else "hosts")
        if not path.exists():
            path.write_text(addressing.hosts_file(self.topology["hosts"], on_head))
        return f"mount -n --bind {quote(str(path))} /etc/hosts"

    def tunnels(self) -> dict[str, list[str]]:
        """The lines for each TAP that joins the management network to another machine's."""
        machines = self.spec["machines"]
        if self.is_worker:
            tunnel = machines[0]["tunnel"]
            return {tunnel: addressing.worker_lines(tunnel, self.head_address())}
        addresses = {host["name"]: host["management_address"] for host in self.topology["hosts"]}
        return {worker["tunnel"]: addressing.tunnel_lines(
                    worker["tunnel"], self.head_address(), worker["address"],
                    [worker["address"], *(addresses[name] for name in worker["hosts"])])
                for worker in machines[1:]}

    def head_address(self) -> str:
        if self.is_worker:
            return self.spec["machines"][self.spec["own_machine"]]["address"]
        return addressing.HEAD_ADDRESS

    def set_up_head(self) -> None:
        """Makes the management network. It is routed, since a bridge has at most 1,023 ports."""
        lines = [*addressing.loopback_lines(), *addressing.head_lines(self.head_address())]
        for host in self.network.hosts:
            lines += addressing.management_link_lines(host.name, host.params["management"],
                                                      host.pid, self.is_worker)
        tunnels = self.tunnels()
        for name, own_lines in tunnels.items():
            lines += [f"tuntap add name {name} mode tap vnet_hdr",
                      f"link set {name} txqueuelen {TUNNEL_PACKETS}", *own_lines]
        queues = [f"qdisc add dev {name} root noqueue" for name in tunnels]
        _run("the head node", [self.sysctls, "echo 1 >/proc/sys/net/ipv4/ip_forward",
                               self.use_hosts_file(True), batch("ip", lines), batch("tc", queues)])

    def host_script(self, host: Host) -> list[str]:
        script = ["mount -n -t tmpfs -o nosuid,nodev tmpfs /dev/shm", self.use_hosts_file(False)]
        script.append(self.tcp_settings)
        if seeded := self.spec["first_seeded_port"]:
            script.append(f"echo 32768 {seeded - 1} >/proc/sys/net/ipv4/ip_local_port_range")
        lines = addressing.management_lines(host.params["management"])
        routes = self.spec["routes"][host.name]
        for nic, interface in host.intfs.items():
            if interface.params["kind"] == "awg":  # a board's, which sends raw frames
                continue
            lines.append(f"link set {interface.name} gso_max_segs {tcp.MAX_TRAIN}")
            optical_nic = nic if interface.params["kind"] == "optical" else None
            if interface.ip:
                lines += addressing.address_lines(interface.name, interface.ip)
            lines += addressing.route_lines(
                interface.name, interface.ip or routes["address"], optical_nic,
                routes["interfaces"].get(interface.name),
            )
            if optical_nic is not None:
                lines.append(addressing.rule_line(interface.ip, nic))
        script.append(self.bring_up(host, lines))
        if len(routes["interfaces"]) > 1:
            script += [f"echo 1 >/proc/sys/net/ipv4/conf/{name}/forwarding"
                       for name in routes["interfaces"]]
        return script

    def switch_script(self, switch: Switch) -> list[str]:
        path = quote(str(self.private / f"{switch.name}.db"))
        ports = [(interface.name, port) for port, interface in switch.intfs.items()]
        script = [self.bring_up(switch, []), f"ovsdb-tool create {path}"]
        for step in database.transactions(switch.name, switch.dpid, self.spec, ports):
            script.append(f"outcome=$(ovsdb-tool transact {path} {quote(step)})")
            script.append("case $outcome in *error*) echo \"$outcome\" >&2; exit 1;; esac")
        return script

    def bring_up(self, node: IsolatedNode, then: list[str]) -> str:
        """Each end of a link is a TAP, and the timekeeper holds the other side of all of them."""
        lines = addressing.loopback_lines()
        packets = HOST_TAP_PACKETS if isinstance(node, Host) else SWITCH_TAP_PACKETS
        for end in node.intfList():
            lines.append(f"tuntap add name {end.name} mode tap vnet_hdr")
            lines.append(f"link set {end.name} address {end.mac} mtu {self.topology['mtu']} "
                         f"txqueuelen {packets} up")
        queues = [f"qdisc add dev {name} root noqueue" for name in node.intfNames()]
        return "\n".join([batch("ip", lines + then), batch("tc", queues)])

    def set_up_node(self, node: IsolatedNode, own_script: list[str]) -> None:
        _run(node.name, [self.sysctls, *own_script], node)

    def set_up_nodes(self) -> None:
        scripts = [self.switch_script(switch) for switch in self.network.switches]
        scripts += [self.host_script(host) for host in self.network.hosts]
        with ThreadPoolExecutor(WORKERS) as pool:
            nodes = self.network.switches + self.network.hosts
            self.report_progress("set up", [pool.submit(self.set_up_node, node, script)
                                            for node, script in zip(nodes, scripts)])


def build(spec: model.Specification) -> Network:
    builder = Builder(spec)
    builder.add_nodes()
    builder.add_links()
    builder.set_up_head()
    builder.set_up_nodes()
    return builder.network
