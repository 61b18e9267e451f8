"""The controller against real switches. ovs-ofctl, ping and the hosts' NICs are the witnesses."""

import json
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import TIMEOUT, PYTHON, call, wait_until

HEADERS = 14 + 20 + 8  # Ethernet, IPv4 and ICMP


def topology(optical="circuits: 2, connect: [[h0, h2]]", fanout=2):
    return (
        "name: small\n"
        f"tree: [{{fanout: {fanout}, rate: 100Mbit}}, {{fanout: 2, rate: 100Mbit}}]\n"
        f"optical: {{rate: 1Gbit, {optical}}}\n"
        "cpu: {speed: unlimited, overhead: 0}\n"
    )


@pytest.fixture(scope="module")
def shared(up_for_module):
    """Its tests leave the circuits as they found them."""
    return up_for_module(topology())


def switch(cluster, name):
    return next(each for each in cluster.status()["switches"] if each["name"] == name)


def ofctl(cluster, name, command, *words):
    target = "unix:" + switch(cluster, name)["management_socket"]
    return call("ovs-ofctl", "-O", "OpenFlow13", "--no-names", command, target, *words).stdout


def flows(cluster, name):
    return {line.strip() for line in ofctl(cluster, name, "dump-flows", "--no-stats").splitlines()}


def circuit_flows(a, b):
    return {f"priority=300,in_port={x + 1} actions=output:{y + 1}" for x, y in [(a, b), (b, a)]}


def circuits(cluster):
    listed = cluster.json("circuit", "list")["circuits"]
    return [(*circuit["hosts"], circuit["state"], circuit["origin"]) for circuit in listed]


def optical_address(host, port=0):
    return f"10.{16 + port}.0.{host + 1}"


def reaches(cluster, host, address):
    ping = ["ping", "-q", "-c1", "-W0.01", address]
    return cluster.exec(host, *ping, status=None).returncode == 0


def expect_reach(cluster, host, address):
    assert reaches(cluster, host, address)


def optical_arrivals(cluster):
    """The packets that each of four hosts has received on its first optical NIC."""
    show = ["ip", "-json", "-stats", "link", "show", "opt0"]
    nics = [json.loads(cluster.exec(f"h{host}", *show).stdout)[0] for host in range(4)]
    return [nic["stats64"]["rx"]["packets"] for nic in nics]


class Client:
    def __init__(self, cluster):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(cluster.status()["control_socket"])
        self.lines = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lines.close()
        self.socket.close()

    def send(self, **request):
        self.socket.sendall(json.dumps(request).encode() + b"\n")

    def receive(self):
        return json.loads(self.lines.readline())

    def ask(self, **request):
        self.send(**request)
        return self.receive()


def test_tables_hold_unicast_flows_and_nothing_else(shared):
    def down(*ports):
        return {f"priority=200,ip,nw_dst=10.0.0.{n} actions=output:{port}" for n, port in ports}

    uplink = {"priority=100,ip,nw_dst=10.0.0.0/16 actions=output:3"}
    assert flows(shared, "s0") == down((1, 1), (2, 2)) | uplink
    assert flows(shared, "s1") == down((3, 1), (4, 2)) | uplink
    assert flows(shared, "s2") == down((1, 1), (2, 1), (3, 2), (4, 2))
    assert flows(shared, "o0") == circuit_flows(0, 2)


def test_counters_agree_with_what_was_sent(shared):
    def counts():
        return {
            (name, each["from"]): (each["packets"], each["bytes"])
            for name, link in shared.links().items()
            if link["kind"] != "management"
            for each in link["directions"]
        }

    before = counts()
    shared.exec("h1", "ping", "-q", "-c7", "-i0.02", "-s1000", "h3")
    shared.exec("h0", "ping", "-q", "-c5", "-i0.02", "-s300", optical_address(2))
    shared.exec("h1", "ping", "-q", "-c3", "-i0.02", "-s100", "-W0.1", optical_address(3), status=1)
    expected = {("h1-o0", "h1"): (3, 3 * (100 + HEADERS))}
    for names, count, size in [("h1-s0 s0-s2 s1-s2 h3-s1", 7, 1000), ("h0-o0 h2-o0", 5, 300)]:
        for name in names.split():
            expected |= {(name, end): (count, count * (size + HEADERS)) for end in name.split("-")}
    grown = {
        key: (packets - before[key][0], size - before[key][1])
        for key, (packets, size) in counts().items()
        if (packets, size) != before[key]
    }
    assert grown == expected


def test_ranks_hear_of_circuits_as_they_come_and_go(shared):
    with Client(shared) as rank:
        relayed = rank.ask(op="routes", rank=1, hosts=["h0", "h1", "h2", "h3"])
        assert relayed["routes"] == [{"to": 2, "via": 0}, {"to": 3, "via": 0}]
        shared.verb("circuit", "add", "h1", "h3")
        circuit = {"via": 3, "local": optical_address(1), "remote": optical_address(3)}
        assert rank.receive()["routes"] == [{"to": 2, **circuit}, {"to": 3, **circuit}]
        shared.verb("circuit", "del", "h3", "h1")
        draining = [{"local": optical_address(1), "remote": optical_address(3)}]
        assert rank.receive() == relayed | {"draining": draining}
        assert rank.receive() == relayed


def test_the_commands_print_what_the_controller_replies(shared):
    added = shared.verb("circuit", "add", "h1", "h3").stdout
    listed = shared.verb("circuit", "list").stdout
    assert shared.verb("circuit", "del", "h1", "h3").stdout == ""
    assert added.split() == ["h1", "h3", optical_address(1), optical_address(3), "up", "user"]
    assert listed.endswith(f" standing\n{added}2 of 2 circuits in use\n")


@pytest.mark.parametrize(
    "words, status, text",
    [
        ("add h1 h2", 1, "blocked: the optical port of h2 is in use by its circuit to h0"),
        ("add h1 h1", 2, "h1 to itself"),
        ("add h1 h4", 2, "the hosts are h0 to h3"),
        ("del h1 h3", 2, "no circuit between h1 and h3"),
    ],
)
def test_a_refused_request_changes_nothing(shared, words, status, text):
    assert text in shared.verb("circuit", *words.split(), status=status).stderr
    assert circuits(shared) == [("h0", "h2", "up", "standing")]


def test_bad_lines_hurt_nobody(shared):
    controller = shared.status()["pids"]["controller"]
    lines = [b"", b"\xff\0", b"[]", b'{"op":"?"}', b'{"op":"routes"}', b"[" * 10**5, b"x" * 2**21]
    with Client(shared) as stalled, Client(shared) as client:
        stalled.socket.sendall(b'{"op":')
        for line in lines:
            client.socket.sendall(line + b"\n")
            reply = client.receive()
            assert (reply["ok"], reply["bad_input"]) == (False, True)
        assert client.ask(op="status")["ready"]
        client.send(op="counters")
    assert shared.status()["pids"]["controller"] == controller


def test_only_a_circuit_crosses_the_optical_switch(up):
    cluster = up(topology(), "--plan", "none")
    assert flows(cluster, "o0") == set()
    assert not reaches(cluster, "h0", optical_address(2))
    assert optical_arrivals(cluster) == [0, 0, 0, 0]

    cluster.verb("circuit", "add", "h0", "h2")
    expect_reach(cluster, "h0", optical_address(2))
    assert not reaches(cluster, "h0", optical_address(3))
    assert not reaches(cluster, "h1", optical_address(2))
    assert [count > 0 for count in optical_arrivals(cluster)] == [True, False, True, False]

    cluster.verb("circuit", "del", "h2", "h0")
    assert flows(cluster, "o0") == set()
    arrivals = optical_arrivals(cluster)
    assert not reaches(cluster, "h0", optical_address(2))
    assert not reaches(cluster, "h2", optical_address(0))
    assert optical_arrivals(cluster) == arrivals


@pytest.mark.parametrize("options, budget", [([], 2), (["--circuits", "1"], 1)])
def test_the_budget_blocks_until_a_circuit_is_deleted(up, options, budget):
    cluster = up(topology("circuits: 2", fanout=3), *options)
    for host in range(budget):
        cluster.verb("circuit", "add", f"h{host}", f"h{host + 3}")
    blocked = cluster.verb("circuit", "add", "h2", "h5", status=1)
    assert f"blocked: the budget of {budget} circuit" in blocked.stderr
    cluster.verb("circuit", "del", "h0", "h3")
    cluster.verb("circuit", "add", "h2", "h5")
    expect_reach(cluster, "h2", optical_address(5))


def test_several_ports_carry_several_circuits(up):
    cluster = up(topology("circuits: 4, ports: 2"))
    added = [cluster.json("circuit", "add", "h0", "h2")["circuit"] for _ in range(2)]
    assert [circuit["ports"] for circuit in added] == [[0, 0], [1, 1]]
    for circuit in added:
        expect_reach(cluster, "h0", circuit["addresses"][1])
    blocked = cluster.verb("circuit", "add", "h0", "h3", status=1)
    assert "all 2 optical ports of h0" in blocked.stderr

    cluster.verb("circuit", "del", "h0", "h2")
    near, far = cluster.json("circuit", "add", "h0", "h3")["circuit"]["addresses"]
    assert (near, far) == (optical_address(0, port=1), optical_address(3))
    cluster.exec("h0", "ping", "-c1", "-w30", "-I", near, far)
    expect_reach(cluster, "h0", optical_address(2))


# Each prints a time in nanoseconds. The frames have 1,000 bytes, and so follow each other by 8 us.
FIRST_ARRIVAL = """
import socket, time
listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
listener.bind(("10.16.0.3", 5000))
print(flush=True)
listener.recv(1)
print(time.monotonic_ns())
"""
ASK_AND_SEND = """
import os, socket, time
control, sender = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
control.connect(os.environ["LAMBDABED_CONTROL"])
print(time.monotonic_ns())
control.send(b'{"op": "circuit-add", "a": "h0", "b": "h2"}\\n')
for _ in range(200):
    sender.sendto(bytes(958), ("10.16.0.3", 5000))
control.recv(1000)
print(time.monotonic_ns())
"""


@contextmanager
def running(cluster, host, *command):
    """Yields once the command has printed a line."""
    with cluster.background("exec", host, "--", *command) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize("setup, first_frame", [(999_900, 125), (1_000_100, 126)])
def test_the_first_frame_to_pass_is_the_first_after_the_set_up_time(up, setup, first_frame):
    cluster = up(topology(f"circuits: 1, setup: {setup}ns"))
    with running(cluster, "h2", PYTHON, "-c", FIRST_ARRIVAL) as receiver:
        asked, answered = map(int, cluster.exec("h0", PYTHON, "-c", ASK_AND_SEND).stdout.split())
        arrived = int(receiver.stdout.readline())
    assert answered - asked == pytest.approx(setup, abs=10)
    assert arrived - asked == pytest.approx((first_frame + 1) * 8000, abs=10)


def expect_every_reply(pinger, until):
    for number, line in enumerate(pinger.stdout, start=1):
        assert f" icmp_seq={number} " in line
        if float(re.match(r"\[([\d.]+)\]", line)[1]) > until:
            return
    pytest.fail("ping ended early")


def test_a_killed_controller_loses_no_packet_and_no_circuit(up):
    cluster = up(topology())
    cluster.verb("circuit", "del", "h0", "h2")
    cluster.verb("circuit", "add", "h1", "h3")
    names = ["s0", "s1", "s2", "o0"]
    tables = [flows(cluster, name) for name in names]
    ofctl(cluster, "s0", "add-flow", "table=2,tcp,tp_dst=9,actions=normal")
    ofctl(cluster, "o0", "add-flow", "priority=300,in_port=1,actions=output:3")
    ping = ["ping", "-D", "-c5000", "-i0.02"]
    with (
        running(cluster, "h0", *ping, "h3") as on_tree,
        running(cluster, "h1", *ping, optical_address(3)) as on_circuit,
    ):
        killed = time.monotonic()
        cluster.kill_controller()
        cluster.wait_until_ready()
        now = float(cluster.exec("h0", "date", "+%s.%N").stdout)
        for pinger in on_tree, on_circuit:
            expect_every_reply(pinger, until=now + 0.1)
    assert circuits(cluster) == [("h1", "h3", "up", "user")]
    assert [flows(cluster, name) for name in names] == tables
    for name in names:
        since = time.monotonic() - killed
        ages = re.findall(r"duration=([\d.]+)s", ofctl(cluster, name, "dump-flows"))
        assert min(map(float, ages)) >= since, f"a flow of {name} was written again"


def test_the_switches_find_a_new_controller_in_no_emulated_time(up):
    cluster = up(topology("circuits: 1, setup: 1ms"))
    script = """if True:
        import os, socket, time
        control = socket.socket(socket.AF_UNIX)
        control.connect(os.environ["LAMBDABED_CONTROL"])
        began = time.monotonic_ns()
        control.sendall(b'{"op": "circuit-add", "a": "h0", "b": "h2"}\\n')
        assert b"true" in control.recv(4096)
        print(time.monotonic_ns() - began)
    """
    cluster.kill_controller()
    assert circuits(cluster) == []  # The new controller answers.
    assert int(cluster.exec("h1", PYTHON, "-c", script).stdout) == pytest.approx(10**6, abs=1000)


def test_a_restart_finishes_a_set_up(up):
    cluster = up(topology("circuits: 1, setup: 1s"))
    with Client(cluster) as client:
        client.send(op="circuit-add", a="h0", b="h2")
        wait_until(lambda: circuits(cluster), "the circuit is listed")
        cluster.kill_controller()
    cluster.wait_until_ready()
    assert circuits(cluster) == [("h0", "h2", "up", "user")]
    expect_reach(cluster, "h0", optical_address(2))


def test_a_killed_switch_is_programmed_again(up):
    cluster = up(topology())
    cluster.verb("circuit", "add", "h1", "h3")
    for name, address in [("s0", "h3"), ("o0", optical_address(3))]:
        table, pid = flows(cluster, name), switch(cluster, name)["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: switch(cluster, name)["pid"] not in (pid, None), f"{name} restarts")
        cluster.wait_until_ready()
        assert flows(cluster, name) == table
        expect_reach(cluster, "h1", address)


@pytest.mark.long
def test_requests_to_a_silent_switch_fail_and_leave_no_trace(up):
    cluster = up(topology())
    pid = switch(cluster, "o0")["pid"]
    requests = ["circuit add h1 h3", "circuit del h0 h2"]
    os.kill(pid, signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(len(requests)) as pool:
            for done in pool.map(lambda words: cluster.verb(*words.split(), status=1), requests):
                assert "switch o0 did not answer" in done.stderr
        assert circuits(cluster) == [("h0", "h2", "up", "standing")]
    finally:
        os.kill(pid, signal.SIGCONT)
    cluster.wait_until_ready()
    assert flows(cluster, "o0") == circuit_flows(0, 2)
    expect_reach(cluster, "h0", optical_address(2))
