"""Where the BTL's bytes go, by the links' counters."""

import json

import pytest

import harness
from mpi_programs import Job, parameters, scene

# Leaves h0-h1, h2-h3 and h4-h5 are a chain of circuits. Leaf h6-h7 has none.
CHAIN = """
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 4, rate: 1Gbit}]
optical: {rate: 10Gbit, circuits: 4, connect: [[h1, h2], [h3, h4]]}
"""
MEGABYTE = 1_000_000
# Open MPI 5 refuses this.
ON_LOOPBACK = [] if harness.OPEN_MPI_5 else ["--mca", "oob_tcp_if_include", "lo"]


@pytest.fixture(scope="module")
def chain(up_for_module):
    return up_for_module(CHAIN)


def transfer(cluster, source, target, size, *more, ranks=8, mca=()):
    count = -(-MEGABYTE // size)
    return Job(cluster, "-np", ranks, *mca, *scene("transfer", source, target, size, count, *more))


def assert_carried(job, *hops):
    """Once, with no more than TCP's, IP's and our own headers added."""
    payload = job.total("payload_bytes")
    for hop in hops:
        assert payload < job.crossed(*hop) < 1.1 * payload, hop


@pytest.mark.long
def test_the_solver_gives_the_same_result_as_without_the_testbed(run, tmp_path):
    solver = ["-np", 16, harness.STAGE / "bin" / "lambdabed-poisson", "--size", "S", "--split",
              "4x2x2", "--iterations", 30, "--json"]
    plain = harness.call("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl",
                         "self,vader", *ON_LOOPBACK, *solver)
    emulated = run("hybrid-16", "--report", tmp_path / "r.json", "--", "mpirun", *solver)
    expected, result = json.loads(plain.stdout), json.loads(emulated.stdout)
    assert result["verified"] and result["checksum"] == expected["checksum"]
    assert result["residual"] == pytest.approx(expected["residual"], rel=1e-12)
    report = json.loads((tmp_path / "r.json").read_text())
    ranks = report["jobs"][0]["ranks"]
    assert [rank["host"] for rank in ranks] == [f"h{n}" for n in range(16)]
    assert all(rank["wire_bytes"] < rank["payload_bytes"] for rank in ranks)
    assert sum(rank["relayed_bytes"] for rank in ranks) > 0
    assert harness.bytes_by_kind(report["links"])["optical"] > 0


def test_a_large_message_crosses_two_circuits_and_no_uplink(chain):
    job = transfer(chain, 0, 5, MEGABYTE)
    assert_carried(job, ("s0", "h1"), ("o0", "h2"), ("s1", "h3"), ("o0", "h4"), ("s2", "h5"))
    assert job.crossed("s0", "s4") < MEGABYTE / 50
    wire = job.ranks[0]["routed_bytes"]
    assert [rank["relayed_bytes"] for rank in job.ranks] == [0, wire, wire, wire, wire, 0, 0, 0]
    assert job.total("payload_bytes") == MEGABYTE and job.total("resent_bytes") == 0


@pytest.mark.parametrize("mode", ["Send", "Ssend", "Bsend"])
def test_the_threshold_is_exact_in_every_mode(chain, mode):
    below = transfer(chain, 0, 3, 8191, "noise", mode, ranks=4)
    assert below.bytes["optical"] == 0
    assert_carried(below, ("s0", "s4"))
    at = transfer(chain, 0, 3, 8192, "noise", mode, ranks=4)
    assert_carried(at, ("o0", "h2"))
    assert at.crossed("s0", "s4") < MEGABYTE / 20


@pytest.mark.parametrize("mode", ["Send", "Bsend"])
def test_the_whole_uncompressed_message_counts_and_not_its_fragments(chain, mode):
    small_fragments = parameters(eager_limit=2048, max_send_size=2048)
    job = transfer(chain, 1, 2, 8192, "digits", mode, ranks=4, mca=small_fragments)
    assert job.ranks[1]["routed_bytes"] == job.ranks[1]["wire_bytes"]


@pytest.mark.parametrize(
    "source, target, options",
    [
        pytest.param(0, 7, {}, id="to a leaf without circuits"),
        pytest.param(0, 3, {"mca": parameters(path="tree")}, id="path=tree"),
        pytest.param(0, 3, {"mca": ["--mca", "btl", "self,tcp"]}, id="stock tcp"),
        pytest.param(0, 1, {"ranks": 2, "mca": ["--host", "h0,h3"]}, id="no rank on the relays"),
    ],
)
def test_the_uplink_serves_where_circuits_do_not(chain, source, target, options):
    job = transfer(chain, source, target, MEGABYTE, **options)
    assert MEGABYTE < job.crossed("s0", "s4") < 1.1 * MEGABYTE
    assert job.bytes["optical"] == 0
    if harness.OPEN_MPI_5:  # Its launch alone sends more than 4.1's bound.
        launch = Job(chain, "-np", options.get("ranks", 8), *options.get("mca", ()),
                     *scene("transfer", source, target, 1, 1))
        assert job.bytes["management"] - launch.bytes["management"] < MEGABYTE / 20
        assert max(link["bytes"] for link in job.report["links"]
                   if link["kind"] == "management") < MEGABYTE / 10
    else:
        assert job.bytes["management"] < MEGABYTE / 5


def test_a_message_inside_a_leaf_stays_there(chain):
    job = transfer(chain, 2, 3, MEGABYTE)
    assert_carried(job, ("s1", "h3"))
    assert job.bytes["optical"] == job.bytes["uplink"] == 0


def test_compressible_payload_takes_fewer_bytes_on_every_hop(chain):
    plain = transfer(chain, 0, 3, MEGABYTE, "digits", mca=parameters(compress="off"))
    packed = transfer(chain, 0, 3, MEGABYTE, "digits", mca=parameters(compress="zlib"))
    for hop in ("h0", "s0"), ("o0", "h2"), ("s1", "h3"):
        assert_carried(plain, hop)
        assert 0.42 < packed.crossed(*hop) / plain.crossed(*hop) < 0.56
    assert packed.ranks[1]["relayed_bytes"] == packed.ranks[0]["routed_bytes"] < 0.55 * MEGABYTE


def test_a_message_arrives_while_its_relays_sleep_outside_mpi(chain, tmp_path):
    job = Job(chain, "-np", 6, *scene("past_sleepers", 0, 5, tmp_path / "arrived"))
    assert_carried(job, ("o0", "h2"), ("o0", "h4"))


def test_order_holds_when_70000_messages_overtake_one(chain):
    job = Job(chain, "-np", 4, *scene("overtaken", 0, 1, 3))
    assert job.ranks[1]["relayed_bytes"] > 16384


def test_a_late_receiver_and_relays_in_a_cycle_take_little_memory(up):
    cluster = up("""
        tree: [{fanout: 2, rate: unlimited}, {fanout: 4, rate: unlimited}]
        optical: {rate: unlimited, circuits: 4, connect: [[h1, h2], [h3, h4], [h5, h6], [h7, h0]]}
        mtu: 9000
    """)
    job = Job(cluster, "-np", 8, *scene("flood", 3, 1000))  # 60 MB from each
    assert all(rank["relayed_bytes"] > 60 * MEGABYTE for rank in job.ranks)
    assert max(json.loads(job.output)) < 20 * 1024


@pytest.mark.long
def test_a_circuit_that_carries_nothing_for_ten_seconds_is_given_up(up):
    """The loss is one that no switch reports."""
    cluster = up("""
        tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]
        optical: {rate: 1Gbit, circuits: 1, connect: [[h0, h1]]}
        cpu: {speed: unlimited}
        events: [{at: 12ms, link: h1-o0, loss: 100%}]""")
    job = Job(cluster, *parameters(compress="off"), "lambdabed-pingpong", "--json", "--size", "1MB",
              "--iterations", 1, "--warmup", 0)
    result = json.loads(job.output)
    assert result["verified"] and job.report["fidelity"]["verdict"] == "ok"
    # The reply is cut, and at most all of it, which takes 8.4 ms, is sent again on the tree.
    assert 10.012 < result["seconds"] < 10.012 + 0.0084
    assert job.bytes["optical"] > 2 * MEGABYTE and job.total("resent_bytes") > 0


def test_nothing_is_lost_when_circuits_and_the_controller_go_under_traffic(up, tmp_path):
    cluster = up(CHAIN)
    started, stop, report = tmp_path / "started", tmp_path / "stop", tmp_path / "r.json"

    def wait_for_traffic(link):
        before = cluster.links()[link]["bytes"]
        harness.wait_until(lambda: cluster.links()[link]["bytes"] > before + MEGABYTE, link)

    with cluster.background("mpirun", "--report", report, "-np", 6,
                            *scene("all_to_all", 200000, started, stop)) as job:
        try:
            harness.wait_until(started.exists, "the job runs")
            for _ in range(3):
                cluster.verb("circuit", "del", "h1", "h2")
                cluster.verb("circuit", "add", "h0", "h2")
                wait_for_traffic("h0-o0")
                cluster.kill_controller()
                cluster.verb("circuit", "del", "h0", "h2")
                cluster.verb("circuit", "add", "h1", "h2")
                wait_for_traffic("h1-o0")
        finally:
            stop.touch()
        assert harness.before_verdict(job.communicate(timeout=harness.TIMEOUT)[1]) == ""
    assert job.returncode == 0
