"""Routes around failures, ECMP, and the events that repeat or start traffic."""

import json
import re

import pytest

import harness

FREE = "cpu: {speed: unlimited}\n"
RING = FREE + "shape: {kind: torus, sides: [4], rate: 100Mbit}\n"
LEAVES = FREE + "shape: {kind: leaf-spine, leaves: 2, spines: 2, hosts: 1, rate: 100Mbit}\n"
PARALLEL = FREE + "hosts: 2\nlinks: [{between: [h0, h1], rate: 100Mbit, count: 2}]\n"
# Two choices in a row: with one hash for both, half of the second switches' links would be idle.
TIERS = FREE + """routing: ecmp
hosts: 2
switches: [a, b0, b1, z]
links:
  - {between: [a, b0], rate: 100Mbit}
  - {between: [a, b1], rate: 100Mbit}
  - {between: [h0, a], rate: 1Gbit}
  - {between: [b0, z], rate: 100Mbit, count: 2}
  - {between: [b1, z], rate: 100Mbit, count: 2}
  - {between: [h1, z], rate: 1Gbit}
"""
LAST_TIER = "b0-z", "b0-z.1", "b1-z", "b1-z.1"
CONNECTIONS = [harness.PYTHON, harness.ROOT / "ci/bench/connections.py"]
ALL_TO_ALL = ["lambdabed-collectives", "--collective", "alltoall", "--size", "256KiB"]
# Rank 0 sends a datagram in the middle of each of 60 ms, and rank 1 prints those that it misses.
GAPS = """
import socket, time
from mpi4py import MPI
began = time.monotonic()
link = socket.socket(type=socket.SOCK_DGRAM)
link.bind(("", 5000))
if MPI.COMM_WORLD.rank == 0:
    for number in range(60):
        time.sleep(began + (number + 0.5) / 1000 - time.monotonic())
        link.sendto(bytes([number]), ("h1", 5000))
else:
    missing = set(range(60))
    while 59 in missing:
        missing.remove(link.recv(1)[0])
    print(sorted(missing))
"""


def reported(run, tmp_path, topology, *words):
    done = run(topology, "--report", tmp_path / "report.json", *words)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["fidelity"]["verdict"] == "ok"
    report["packets"] = {link["name"]: [one["packets"] for one in link["directions"]]
                         for link in report["links"] if link["kind"] != "management"}
    return done.stdout, report


def await_avoided(cluster, *links):
    harness.wait_until(lambda: cluster.status()["avoided_links"] == list(links),
                       f"the routes avoid {links}")


def links_between(cluster, *hosts):
    [path] = cluster.json("explain", *hosts)["ways"]
    assert not path["cut"]
    return [link for hop in path["hops"] for link in hop["equal_links"]]


@pytest.mark.parametrize("network, failure, detour", [
    (RING, "link: h0-h1", "h2-h3"), (PARALLEL, "link: h0-h1", "h0-h1.1"),
    (LEAVES, "switch: spine0", "leaf0-spine1"),
], ids=["kernels", "parallel", "switch"])
def test_routes_leave_and_return_one_detection_time_later(run, tmp_path, network, failure, detour):
    events = f"""detection: 3ms
events:
  - {{at: 10ms, every: 20ms, times: 2, {failure}, state: down}}
  - {{at: 20ms, every: 20ms, times: 2, {failure}, state: up}}"""
    missing, report = reported(run, tmp_path, network + events,
                               "--", "mpirun", "-np", 2, harness.PYTHON, "-c", GAPS)
    assert json.loads(missing) == [10, 11, 12, 30, 31, 32]
    assert 20 in report["packets"][detour]
    assert [(event["seconds"], event["times"]) for event in report["events"]] == [
        (0.01, 2), (0.02, 2)]


def test_connections_move_to_another_nic_and_back(run, tmp_path):
    events = """events:
  - {at: 20ms, link: h0-h1, state: down}
  - {at: 260ms, link: h0-h1, state: up}
  - {at: 300ms, link: h1-h2, state: down}"""
    output, report = reported(run, tmp_path, RING + events, "--", "mpirun", *ALL_TO_ALL,
                              "--iterations", 12)
    assert re.search("verified +yes", output) and report["events"][2]["times"] == 1
    assert {"h0-h1", "h1-h2"} == {link["name"] for link in report["links"]
                                  if any(one["drops"] for one in link["directions"])}
    assert report["jobs"][0]["seconds"] < 0.25 + 2 * 0.21


def test_a_restarted_controller_has_the_same_routes(up):
    cluster = up(RING)
    cluster.verb("link", "h0-h1", "down")
    await_avoided(cluster, "h0-h1")
    assert "h0-h1 is down, and routes avoid it" in cluster.verb("status").stdout
    cluster.kill_controller()
    await_avoided(cluster, "h0-h1")
    assert links_between(cluster, "h0", "h1") == ["h3-h0", "h2-h3", "h1-h2"]
    assert "it is down, and routes avoid it" in cluster.verb("check").stdout
    cluster.kill_controller()
    cluster.verb("link", "h0-h1", "up")
    await_avoided(cluster)
    assert re.search("dev eth0 .* rto_min .* congctl reno",
                     cluster.exec("h0", "ip", "route", "show", "10.0.0.2").stdout)
    assert "has no switches" in cluster.verb("switch", "s0", "down", status=2).stderr


@pytest.mark.long
def test_ecmp_repeats_without_the_cache_and_follows_the_seed(run, tmp_path):
    def spread(seed, *options):
        events = "events: [{at: 20ms, link: b0-z, state: down}, {at: 35ms, link: b0-z, state: up}]"
        output, report = reported(run, tmp_path, f"{TIERS}slots: 2\nseed: {seed}\n{events}",
                                  *options, "--", "mpirun", *CONNECTIONS, 12, 0.05)
        assert all(min(report["packets"][link]) > 20 for link in LAST_TIER)
        return output, report["jobs"][0]["seconds"]

    assert spread(1) == spread(1, "--no-flow-cache") != spread(2)


@pytest.fixture(scope="module")
def tiers(up_for_module):
    return up_for_module(TIERS)


def ofctl(cluster, command, *words):
    [socket] = [switch["management_socket"] for switch in cluster.status()["switches"]
                if switch["name"] == "a"]
    return harness.call("ovs-ofctl", "-O", "OpenFlow13", command, f"unix:{socket}", *words).stdout


def test_ecmp_goes_around_a_switch_and_its_links_stay_as_they_were_set(tiers):
    assert "one of 4 such paths" in tiers.verb("explain", "h0", "h1").stdout
    tiers.verb("link", "b0-z", "down")
    tiers.verb("switch", "b0", "down")
    await_avoided(tiers, "a-b0", "b0-z", "b0-z.1")
    assert links_between(tiers, "h0", "h1") == ["a-b1", "h0-a", "b1-z", "b1-z.1", "h1-z"]
    assert "group_id" not in ofctl(tiers, "dump-groups")
    assert "all 2 paths" in tiers.verb("check", "--json").stdout
    assert [link["up"] for link in tiers.json("switch", "b0", "up")["links"]] == [True, False, True]
    tiers.verb("link", "b0-z", "up")
    await_avoided(tiers)
    assert "there is no switch 'h0'" in tiers.verb("switch", "h0", "up", status=2).stderr


def test_the_tiers_choose_independently(tiers):
    assert "each carried some" in tiers.verb("check", "--json").stdout


def test_a_group_that_is_changed_by_hand_counts_at_once_and_is_mended(tiers):
    """The same ports are used twice, so the second connection would find a cached answer."""
    def carrying():
        before = tiers.links()
        tiers.exec("h0", harness.PYTHON, "-c", "import socket; s = socket.socket(); "
                   "s.bind(('', 5000)); s.connect_ex(('h1', 5001))")
        after = tiers.links()
        return [name for name in ("a-b0", "a-b1")
                if after[name]["directions"][0]["bytes"] > before[name]["directions"][0]["bytes"]]

    groups = ofctl(tiers, "dump-groups")
    [first] = carrying()
    asked = tiers.status()["clock"]["switch_questions"]
    assert carrying() == [first] and tiers.status()["clock"]["switch_questions"] == asked
    port, other = (2, "a-b1") if first == "a-b0" else (1, "a-b0")
    ofctl(tiers, "mod-group", "group_id=2,type=all,bucket=set_field:02:00:00:00:00:01->eth_src,"
          f"output:{port}")
    assert carrying() == [other]
    tiers.kill_controller()
    harness.wait_until(lambda: ofctl(tiers, "dump-groups") == groups, "the group is mended")
    assert carrying() == [first]


def test_background_traffic_has_its_rate_and_follows_the_routes(run, tmp_path):
    """A frame of 1,514 bytes leaves every millisecond."""
    events = """detection: 5ms
events:
  - {at: 500us, every: 30ms, times: 2, traffic: {from: h0, to: h1, rate: 12112kbit, duration: 20ms}}
  - {at: 25ms, link: h0-h1, state: down}"""
    _, report = reported(run, tmp_path, RING + events, "--", "mpirun", "-np", 1, harness.PYTHON,
                         "-c", "from mpi4py import MPI; import time; time.sleep(0.1)")
    assert report["packets"] == {"h0-h1": [20, 0], "h1-h2": [0, 20], "h2-h3": [0, 20],
                                 "h3-h0": [0, 20]}


@pytest.mark.parametrize("text, error", [
    (RING + "routing: ecmp", "these links join only hosts"),
    (LEAVES + "detection: soon", "or never"),
    (LEAVES + "events: [{at: 0, switch: s9, state: up}]", "there is no switch 's9'"),
    (LEAVES + "events: [{at: 0, kill: leaf0, every: 0, times: 2}]", "no time would pass"),
    (LEAVES + "events: [{at: 0, traffic: {from: h0, to: h0, rate: 1G, duration: 1s}}]",
     "would not leave its host"),
])
def test_mistakes_are_named(lambdabed, tmp_path, text, error):
    path = harness.topology_argument(text, tmp_path)
    assert re.search(rf":3:\d+: .*{error}", lambdabed("validate", path, status=2).stderr)
