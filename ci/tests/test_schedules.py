"""The optical switch under a schedule. Computation is free, so all times are exact."""

import json
import socket

import pytest

import harness
from mpi_programs import SOURCES, Job, built, parameters
from traced import FREE, on_cluster

STAR = "tree: [{fanout: 5, rate: 100Mbit}]\n" + FREE
OPTICS = STAR + "optical: {rate: 1Gbit, setup: 20us, %s}"
ROUND_ROBIN = "schedule: {kind: round-robin, slice: 200us}"
CYCLE = 5 * 220e-6
SLICE_BYTES = 16 * 1448  # the payload of the whole frames that fit
RING = [[["h0", "h1"], ["h2", "h3"]], [["h1", "h2"], ["h3", "h4"]], [["h4", "h0"]]]


def ask(cluster, **request):
    with socket.socket(socket.AF_UNIX) as control:
        control.settimeout(harness.TIMEOUT)
        control.connect(cluster.status()["control_socket"])
        control.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(control.makefile().readline())


def setting(matchings="round-robin", slice_ns=200_000, **more):
    return {"op": "schedule-set", "matchings": matchings, "slice_ns": slice_ns, **more}


def replay(*messages):
    program = built(str(harness.ROOT / "ci/bench/replay.c"))
    return ["-np", 5, *parameters(compress="off"), program, 1, *messages]


def seconds(job):
    return json.loads(job.output)["seconds"]


def assert_nothing_lost(job):
    assert job.total("resent_bytes") == 0 and job.report["fidelity"]["verdict"] == "ok"
    assert not any(way["drops"] for link in job.report["links"] for way in link["directions"])


@pytest.fixture(scope="module")
def shared(up_for_module):
    return up_for_module(OPTICS % ROUND_ROBIN)


@pytest.fixture
def rotor(shared):
    yield shared
    assert ask(shared, **setting())["ok"]


def test_every_pair_gets_its_slices_at_once_and_runs_repeat(rotor):
    first, second = (Job(rotor, *replay(f"-1,-1,{30 * SLICE_BYTES}")) for _ in range(2))
    assert 30 * CYCLE < seconds(first) + CYCLE < 34 * CYCLE
    assert seconds(second) == seconds(first)
    assert first.bytes["host"] < first.bytes["optical"] / 50
    assert_nothing_lost(first)
    assert first.report["optical_schedule"]["matchings"] == rotor.json("schedule")["matchings"]


def test_two_hops_use_the_other_hosts_slices(rotor):
    assert ask(rotor, **setting(forwarding="two-hop"))["forwarding"] == "two-hop"
    job = Job(rotor, *replay(f"0,3,{80 * SLICE_BYTES}"))
    assert 19 * CYCLE < seconds(job) < 24 * CYCLE  # With 5 hosts, each rests in one slice.
    assert job.crossed("h1", "o0") > 15 * SLICE_BYTES and job.total("relayed_bytes") == 0
    assert_nothing_lost(job)


def test_small_messages_and_strangers_keep_to_the_packet_network(rotor):
    assert ask(rotor, **setting(RING))["matchings"] == RING
    assert Job(rotor, *replay("0,1,4000", "0,2,100000")).bytes["optical"] == 0
    for target, size, words in [("h1", "4KiB", "below the schedule's threshold of 8 KiB"),
                                ("h2", "1MiB", "never joins"), ("h4", "1MiB", "first in slice 3")]:
        assert words in rotor.verb("explain", "h0", target, "--size", size).stdout


def test_the_wait_for_a_slice_is_on_the_critical_path(rotor, tmp_path):
    assert on_cluster(rotor, tmp_path, *replay("0,3,500000")).shares()["slice", "h0-o0"] > 0.85


def test_the_codec_sees_the_rate_of_the_slices(run, tmp_path):
    """At the ports' own rate, this data would be sent as it is."""
    network = "tree: [{fanout: 6, rate: 1Gbit}]\noptical: {rate: 100Gbit, setup: 1ms, %s}"
    run(network % "schedule: {kind: round-robin, slice: 10us}", "--report", tmp_path / "r.json",
        "--", "mpirun", "-np", 2, "lambdabed-pingpong", "--data", "digits", "--size", "1MiB",
        "--iterations", 2, "--warmup", 0)
    for rank in json.loads((tmp_path / "r.json").read_text())["jobs"][0]["ranks"]:
        assert 0 < rank["routed_bytes"] < 0.8 * rank["payload_bytes"]


def test_the_switch_decides_and_check_notices(rotor):
    assert "slices' rates" in rotor.verb("check").stdout
    switch = next(each for each in rotor.status()["switches"] if each["name"] == "o0")
    target = "unix:" + switch["management_socket"]
    harness.call("ovs-ofctl", "-O", "OpenFlow13", "del-flows", target)
    assert "0 from partners" in rotor.verb("check", status=1).stdout


def test_a_schedule_outlasts_the_controller_and_admits_no_circuit(rotor):
    wanted = ask(rotor, **setting(RING, 50_000, lengths=[1, 2, 3], forwarding="two-hop"))
    assert wanted["cycle_ns"] == 3 * 20_000 + 6 * 50_000
    rotor.kill_controller()
    rotor.wait_until_ready()
    assert rotor.json("schedule") | {"ok": True} == wanted
    assert "3 slices of up to 150 us" in rotor.verb("status").stdout
    assert "a schedule has all optical ports" in rotor.verb(
        "circuit", "add", "h0", "h2", status=2).stderr
    assert Job(rotor, *replay("0,4,100000")).crossed("o0", "h4") > 100000


@pytest.mark.parametrize("request_, words", [
    (setting(slice_ns=9_999), "a slice lasts from 10 us"),
    (setting(slice_ns=10_000), "does not fit in a slice"),
    (setting([[["h0", "h1"], ["h1", "h2"]]]), "circuit 2 of matching 1: h1 has no free"),
    (setting([["h0", "h1"]]), "is no pair"),
    (setting(RING, lengths=[1, 0, 1]), "length 2 must be"),
    (setting(forwarding="vlb"), "use direct or two-hop"),
])
def test_a_bad_request_changes_nothing(shared, request_, words):
    before, reply = ask(shared, op="schedule-list"), ask(shared, **request_)
    assert reply["bad_input"] and words in reply["error"]
    assert ask(shared, op="schedule-list") == before


def test_changes_under_traffic_lose_nothing(up):
    cluster = up(OPTICS.replace("100Mbit", "1Gbit") % "connect: [[h0, h1], [h2, h3]]")
    requests = [setting(forwarding="two-hop"), setting(RING, 30_000, forwarding="two-hop"),
                setting(), setting(RING[:1]), setting([]),
                {"op": "circuit-add", "a": "h0", "b": "h4"}, setting(RING)]
    job = Job(cluster, "-np", 5, *parameters(compress="off"), harness.PYTHON, "-B", "-m", "mpi4py",
              SOURCES / "reschedule.py", json.dumps(requests))
    assert_nothing_lost(job)
    assert all(job.crossed("o0", f"h{host}") > 1e6 for host in range(5))


def test_a_planned_schedule_runs_near_its_lower_bound(lambdabed, up, tmp_path):
    messages = ["0,1,4000000", "2,3,3000000", "1,2,500000", "4,0,300000", "3,4,1000000"]
    traffic, plan = tmp_path / "traffic.csv", tmp_path / "plan.json"
    traffic.write_text("src,dst,size,count\n" + "".join(f"{row},1\n" for row in messages))
    topology = harness.topology_argument(OPTICS % "ports: 1", tmp_path)
    plan.write_text(lambdabed("plan", topology, "--method", "schedule", "--traffic", traffic,
                              "--json").stdout)
    bound = json.loads(plan.read_text())["lower_bound_seconds"]
    assert bound == pytest.approx(4.5e6 * 1514 / 1448 * 8e-9 + 2 * 20e-6)
    job = Job(up(topology, "--plan-file", plan), *replay(*messages))
    assert bound < seconds(job) < 1.15 * bound
    assert_nothing_lost(job)


@pytest.mark.parametrize("topology", ["leaves-16", "hfast-16"])
def test_no_schedule_is_planned_between_switches(lambdabed, tmp_path, topology):
    (tmp_path / "t.csv").write_text("src,dst,size,count\n0,5,100000,1\n")
    assert "a schedule joins hosts; remove 'attach" in lambdabed(
        "plan", topology, "--method", "schedule", "--traffic", tmp_path / "t.csv", status=2).stderr


def test_a_restarted_controller_plans_for_the_next_job(up, tmp_path):
    traffic = tmp_path / "traffic.csv"
    traffic.write_text("src,dst,size,count\n0,1,100000,1\n")
    cluster = up(OPTICS % "ports: 1", "--plan", "schedule", "--traffic", traffic)
    exchange = ["lambdabed-pingpong", "--size", 100000, "--iterations", 1]
    assert Job(cluster, "--host", "h2,h3", *exchange).crossed("o0", "h3") > 0
    cluster.kill_controller()
    cluster.wait_until_ready()
    assert Job(cluster, "--host", "h0,h1", *exchange).crossed("o0", "h1") > 0


def test_the_budget_must_hold_each_matching(run):
    assert "too few for the 2 scheduled circuits" in run(
        OPTICS % ROUND_ROBIN, "--circuits", 1, "--", "true", status=125).stderr


@pytest.mark.long
def test_a_schedule_takes_over_from_planned_and_leased_circuits(up):
    cluster = up(OPTICS.replace("100Mbit", "200Mbit") % "ports: 1", "--plan", "online")
    requests = [{"op": "status"}] * 3 + [setting(), setting(RING), setting([]), setting()]
    job = Job(cluster, "-np", 4, *parameters(compress="off"), harness.PYTHON, "-B", "-m", "mpi4py",
              SOURCES / "reschedule.py", json.dumps(requests))
    assert_nothing_lost(job)
    assert job.report["circuit_spans"] and cluster.json("circuit", "list")["circuits"] == []
    after = Job(cluster, "-np", 4, *parameters(compress="off"), "lambdabed-collectives", "--size",
                "1MiB", "--iterations", 1)
    assert after.bytes["host"] < after.bytes["optical"] / 20 and not after.report["circuit_spans"]


@pytest.mark.parametrize("keys, words", [
    (ROUND_ROBIN + ", connect: [[h0, h1]]", "remove 'connect' or 'schedule'"),
    (ROUND_ROBIN + ", attach: leaves", "'attach"),
    (ROUND_ROBIN + ", circuits: 1", "more circuits than the budget of 1"),
    ("forwarding: two-hop", "'forwarding' is for a schedule"),
    ("schedule: {slice: 1ms}", "either 'kind: round-robin' or 'matchings'"),
    ("schedule: {slice: 1ms, kind: random}", "no kind of schedule 'random'"),
    ("schedule: {slice: 1ms, matchings: [[h0, h1]]}", "a matching is a list of circuits"),
    ("schedule: {slice: 1ms, matchings: []}", "joins no hosts"),
    ("schedule: round-robin", "{kind: round-robin, slice: 200us}"),
])
def test_a_bad_file_is_refused_at_its_place(lambdabed, tmp_path, keys, words):
    topology = harness.topology_argument(OPTICS % keys, tmp_path)
    errors = lambdabed("validate", topology, status=2).stderr
    assert ".yaml:3:" in errors and words in errors
