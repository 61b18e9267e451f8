"""The emulated network: reach, rates, isolation, circuits and Mininet's prompt."""

import json
import re
import time

import pytest

from harness import TIMEOUT, PYTHON, Terminal, bytes_by_kind, call, wait_until

EXACT = "\ncpu: {speed: unlimited, overhead: 0}"
THREE_LEVELS = """
name: three-levels
mtu: 9000
tree:
  - {fanout: 2, rate: 32Gbit}
  - {fanout: 2, rate: 1000Gbit}
  - {fanout: 2, rate: unlimited}
optical: {rate: 1Mbit, circuits: 2, ports: 2}
""" + EXACT

# Prints a line once it listens, and then the rate at which a connection's bytes came.
RECEIVER = """
import socket, time
listener = socket.create_server(("", 5000))
print(flush=True)
connection = listener.accept()[0]
began = time.monotonic()
connection.send(b"go")
size = len(connection.makefile("rb").read())
print(8 * size / (time.monotonic() - began))
"""
SENDER = """
import socket, sys
connection = socket.create_connection((sys.argv[1], 5000))
connection.recv(2)
connection.sendall(bytes(100 * 1448))
"""
FLOOD = """
import socket, time
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(3000):
    out.sendto(bytes(1458), ("10.0.0.2", 9))
time.sleep(0.01)
"""


@pytest.fixture(scope="module")
def deep(up_for_module):
    return up_for_module(THREE_LEVELS)


def ping(cluster, host, *words, **options):
    return cluster.exec(host, "ping", "-c", "1", "-W", "5", *words, **options)


def test_a_packet_takes_its_path_through_three_levels_and_idle_links_carry_nothing(up):
    cluster = up(THREE_LEVELS)
    ping(cluster, "h0", "-M", "do", "-s", "8972", "h7")
    time.sleep(1.5)  # IPv6 and bridges would speak up by now.
    used = {name: link["bytes"] for name, link in cluster.links().items() if link["bytes"]}
    assert used == dict.fromkeys(["h0-s0", "s0-s4", "s4-s6", "s5-s6", "s3-s5", "h7-s3"], 2 * 9014)


@pytest.mark.parametrize("host_rate, uplink_rate", [("8Mbit", "1Gbit"), ("1Gbit", "8Mbit")])
def test_both_directions_keep_to_the_rate(up, host_rate, uplink_rate):
    levels = f"[{{fanout: 1, rate: {host_rate}}}, {{fanout: 2, rate: {uplink_rate}}}]"
    cluster = up(f"tree: {levels}" + EXACT)
    for sender, receiver in [("h0", "h1"), ("h1", "h0")]:
        listening = cluster.background("exec", receiver, "--", PYTHON, "-c", RECEIVER)
        listening.stdout.readline()
        cluster.exec(sender, PYTHON, "-c", SENDER, receiver)
        # The frames, another on the second slow link, and a few small ones.
        assert float(listening.communicate(timeout=TIMEOUT)[0]) == pytest.approx(
            8e6 * 100 * 1448 / (101 * 1514 + 5 * 67), rel=0.001)


def test_every_packet_of_a_flood_is_queued_or_counted_as_dropped(up):
    cluster = up("tree: [{fanout: 1, rate: 10Gbit}, {fanout: 2, rate: 1kbit, queue: 1500kB}]")
    cluster.exec("h0", PYTHON, "-c", FLOOD)
    host, uplink = (cluster.links()[name]["directions"][0] for name in ("h0-s0", "s0-s2"))
    assert (host["packets"], host["drops"]) == (3000, 0)
    assert (uplink["packets"], uplink["drops"]) == (1000, 2000)


def test_the_cluster_sees_nothing_of_the_machines_network(deep):
    on_head = {"lo", "mgmt0", *(f"h{n}" for n in range(8))}
    for node, names in [("head", on_head), ("h3", {"lo", "mgmt0", "eth0", "opt0", "opt1"})]:
        links = json.loads(deep.exec(node, "ip", "-json", "link").stdout)
        assert {link["ifname"] for link in links} == names
        assert set(deep.exec(node, "ls", "/sys/class/net").stdout.split()) == names
        routes = json.loads(deep.exec(node, "ip", "-json", "route").stdout)
        assert routes and all(route["dst"].startswith("10.") for route in routes)


def test_hosts_share_no_memory(deep):
    look = "ls /dev/shm; ipcs -m | grep -c 4096 || true"
    made = deep.exec("h0", "sh", "-c", f"touch /dev/shm/x; ipcmk -M 4096 >/dev/null; {look}")
    assert made.stdout.split() == ["x", "1"]
    assert deep.exec("h1", "sh", "-c", look).stdout.split() == ["0"]


def test_stock_tcp_carries_its_payload_on_the_tree(deep):
    before = bytes_by_kind(deep.links().values())
    job = "lambdabed-pingpong --size 1MB --iterations 2 --warmup 0".split()
    deep.mpirun("--host", "h0,h2", "--mca", "btl", "self,tcp", *job)
    grown = {kind: n - before[kind] for kind, n in bytes_by_kind(deep.links().values()).items()}
    assert grown["host"] > 8e6 and grown["uplink"] > 8e6
    assert grown["management"] < 1e5 and grown["optical"] == 0


def test_a_circuit_joins_any_two_ports_and_nothing_passes_without_one(deep):
    deep.verb("circuit", "add", "h0", "h2")
    circuit = deep.json("circuit", "add", "h0", "h4")["circuit"]
    assert circuit["addresses"] == ["10.17.0.1", "10.16.0.5"]
    ping(deep, "h0", "-I", *circuit["addresses"])
    assert "blocked" in deep.verb("circuit", "add", "h1", "h5", status=1).stderr
    assert "h99" in deep.verb("circuit", "add", "h1", "h99", status=2).stderr
    assert "2 of 2 circuits" in deep.verb("circuit", "list").stdout
    deep.verb("circuit", "del", "h4", "h0")
    ping(deep, "h0", "-W", "0.05", "-I", *circuit["addresses"], status=1)


def test_the_budget_and_the_plan_can_be_chosen(run):
    options = ["--plan", "none", "--circuits", "1"]
    listing = run("hybrid-16", *options, "--", "lambdabed", "circuit", "list", "--json")
    assert json.loads(listing.stdout) == {"budget": 1, "circuits": []}


def test_status_leads_to_the_switches_themselves(deep):
    status = deep.status()
    assert status["hosts"][7]["optical_addresses"] == ["10.16.0.8", "10.17.0.8"]
    for switch in status["switches"]:
        shown = call("ovs-ofctl", "-O", "OpenFlow13", "show", "unix:" + switch["management_socket"])
        assert f"dpid:{switch['datapath_id']:016x}" in shown.stdout


def test_status_and_counters_say_the_same_as_text(deep):
    status = deep.status()
    lines = deep.verb("status").stdout.splitlines()
    assert lines[0] == f"cluster   {deep.name}: ready" and lines[3:] == [
        "hosts     h0 to h7", f"switches  8, on the {status['datapath']} datapath",
        f"circuits  {status['circuits']} of 2, under the plan {status['plan']}",
        f"logs      {status['logs']}"]
    ping(deep, "h6", "h7")
    rows = [row.split() for row in deep.verb("counters").stdout.splitlines()]
    assert [row for row in rows if row[0] == "h6-s3"] == [
        ["h6-s3", "host", *(str(each[key]) for key in ("from", "to", "bytes", "packets", "drops"))]
        for each in deep.links()["h6-s3"]["directions"]]


def test_the_prompt_takes_piped_commands_and_leaves_the_cluster_up(deep, tmp_path):
    lines = ["net", "h0 ping -c 1 h7", "h3 hostname; pwd", "link h1 s0 down", "link h1 s0 up"]
    shown = deep.verb("shell", input="\n".join([*lines, "pingall\n"]), cwd=tmp_path).stdout
    assert "h0 h0-eth0:s0-p1" in shown and "64 bytes from 10.0.0.8" in shown
    assert f"h3\n{tmp_path}\n" in shown and "0% dropped (56/56 received)" in shown
    deep.verb("status")


def test_the_prompts_commands_are_on_the_clock(up):
    cluster = up("tree: [{fanout: 2, rate: 1Mbit, delay: 1ms}]" + EXACT)
    shown = cluster.verb("shell", input="h0 ping -c 1 h1\npingallfull\n").stdout
    round_trips = [float(time) for time in re.findall(r"mdev =? ?([\d.]+)/", shown)]
    assert round_trips == pytest.approx([4 * (1 + 8 * 98 / 1000)] * 3, abs=0.0011)


def test_the_prompts_iperf_ends_with_the_receivers_rate(up):
    cluster = up("tree: [{fanout: 2, rate: 100Mbit}]" + EXACT)
    shown = cluster.verb("shell", input="py net.iperf(seconds=1)\nh1 hostname\n").stdout
    received = float(re.search(r"received ([\d.]+) Mbits/sec", shown)[1])
    assert received == pytest.approx(100 * 1448 / 1514, rel=0.002)
    assert shown.split()[-1] == "h1"


def test_the_prompt_on_a_terminal_survives_ctrl_c_and_a_vanished_client(deep):
    with Terminal("shell", "--name", deep.name) as terminal:
        terminal.expect("mininet> ")
        assert "open elsewhere" in deep.verb("shell", status=1).stderr
        terminal.type("h0 ping -c 100 h1\n")
        terminal.expect("64 bytes")
        terminal.type("\x03")
        assert re.search(r"\b\d\d? packets transmitted", terminal.expect("mininet> "))
        terminal.type("h0 ping -c 100 h1\n")
        terminal.expect("64 bytes")
    wait_until(lambda: deep.exec("h0", "pgrep", "-x", "ping", status=None).returncode, "ping ends")
    assert deep.verb("shell", input="h0 hostname\n").stdout.split() == ["h0"]
