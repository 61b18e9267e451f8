"""The AWG: its router, the boards' memory through the library, and MPI's queues in it."""

import json
import os
import shlex
import signal

import pytest

import harness
from harness import PYTHON, wait_until
from mpi_programs import SOURCES, Job, built, parameters, scene

STAR = "tree: [{fanout: 4, rate: 100Mbit}]\ncpu: {speed: unlimited}\n"
ALL = ["h0", "h1", "h2", "h3"]
ON_RING = parameters(path="awg")


@pytest.fixture(scope="module")
def shared(up_for_module):
    return up_for_module(STAR + "slots: 2\nawg: {memory: 1MiB}")


@pytest.fixture
def ring(shared):
    yield shared
    shared.verb("awg", "tune", *ALL)


def board(*words):
    library = harness.STAGE / "lib" / "liblambdabed-awg.so.0"
    return ["env", f"AWG_LIBRARY={library}", PYTHON, "-B", SOURCES / "board.py", *words]


def put(cluster, host, name, text, offset=0):
    cluster.exec(host, *board("put", name, 64, offset, text))


def get(cluster, host, name):
    return cluster.exec(host, *board("get", name)).stdout.strip()


def await_rings(cluster, rings):
    def formed():
        tuning = cluster.json("awg")
        return tuning["settled"] and tuning["rings"] == rings

    wait_until(formed, f"the rings are {rings}")


def flows(cluster):
    [router] = [each for each in cluster.status()["switches"] if each["kind"] == "awg"]
    return sorted(harness.call("ovs-ofctl", "-O", "OpenFlow13", "--no-stats", "dump-flows",
                               f"unix:{router['management_socket']}").stdout.splitlines())


def test_the_example_builds_by_pkg_config_in_a_moved_tree(run, tmp_path):
    prefix = harness.copy_of_stage(tmp_path)
    flags = harness.call("pkg-config", "--cflags", "--libs", "lambdabed-awg",
                         env={"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}).stdout
    harness.call("cc", "-std=c99", "-Wall", "-Werror", "-o", tmp_path / "example",
                 prefix / "share/lambdabed/examples/awg-example.c", *shlex.split(flags))
    done = run("awg-4", "--", "mpirun", "-np", 4, tmp_path / "example")
    assert done.stdout.splitlines() == [f"hello from {host}" for host in ALL]


def test_every_function_of_the_library_refuses_null_nan_and_a_second_thread(shared):
    shared.exec("h0", *board("misuse"))


def test_tuning_changes_wavelengths_and_never_the_table(ring):
    table = flows(ring)
    assert len(table) == 16 and " priority=400,in_port=4,dl_vlan=3 actions=output:2" in table
    tuning = ring.json("awg", "tune", "h0", "H3", "h1", "h2")
    assert tuning["rings"] == [["h0", "h3", "h1", "h2"]]
    assert [host["wavelength"] for host in tuning["hosts"]] == [3, 1, 2, 2]
    [path] = ring.json("explain", "h0", "h1")["ways"]
    assert [(hop["to"], hop["network"]) for hop in path["hops"]] == [("h3", "ring"), ("h1", "ring")]
    for words in "h0,h1 h2,h3", "h0 h1 / h2 h3", "h0, h1 h2 , h3":
        assert ring.json("awg", "tune", *words.split())["rings"] == [ALL[:2], ALL[2:]]
    assert "ring  h2 -> h3 -> h2\n" in ring.verb("awg").stdout
    assert flows(ring) == table


@pytest.mark.parametrize("words, message", [
    (["awg", "tune", "h0", "h1", "h0"], "h0 is named twice"),
    (["awg", "leave", "h9"], "the hosts are h0 to h3"),
    (["awg", "join", "h1"], "in a ring already"),
    (["awg", "spin"], "awg takes nothing"),
    (["link", "h0-a0", "--rate", "1Gbit"], "set it under 'awg'"),
])
def test_a_bad_change_changes_nothing(shared, words, message):
    assert message in shared.verb(*words, status=2).stderr
    assert shared.json("awg")["rings"] == [ALL]


def test_a_write_crosses_every_link_of_its_ring_into_separate_copies(ring):
    ring.verb("awg", "leave", "h2")
    before = ring.links()
    ring.exec("h1", *board("put", "far", 100000, 0, "x" * 100000))
    grown = {name: link["bytes"] - before[name]["bytes"] for name, link in ring.links().items()}
    assert all(200000 < grown[f"{host}-a0"] < 230000 for host in ("h0", "h1", "h3"))
    assert grown["h2-a0"] == grown["h1-s0"] == 0
    assert "out of its ring" in ring.exec("h2", *board("get", "far"), status=1).stderr
    ring.verb("awg", "join", "h2")
    assert get(ring, "h2", "far") == "x" * 100000

    listeners = [ring.background("exec", host, "--", *board("listen", "bell")) for host in ALL[:2]]
    assert len({each.stdout.readline() for each in listeners}) == 2
    assert "is open" in ring.exec("h3", *board("remove", "bell"), status=1).stderr
    for target, listener in enumerate(listeners):
        ring.exec("h3", *board("tell", "bell", target, 2**63 + target))
        assert listener.communicate(timeout=30)[0] == f"3 {2**63 + target}\n"
    ring.exec("h0", *board("remove", "far"))


def test_rings_apart_have_memories_apart(ring):
    put(ring, "h0", "apart", "all")
    ring.verb("awg", "tune", "h0", "/", "h1", "h2", "h3")
    put(ring, "h0", "apart", " one", 3)
    put(ring, "h2", "apart", " three", 3)
    assert [get(ring, host, "apart") for host in ("h0", "h1")] == ["all one", "all three"]
    assert "not in the ring" in ring.exec("h0", *board("tell", "apart", 1, 0), status=1).stderr
    ring.verb("awg", "tune", *ALL)
    assert get(ring, "h0", "apart") == "all three"


@pytest.mark.parametrize("host, words, message", [
    ("h0", ["put", "big", 2**20 + 1, 0, "x"], "needs 1048577 bytes in one piece"),
    ("h0", ["put", "small", 8, 7, "xy"], "2 bytes at offset 7 are outside"),
    ("h0", ["put", "small", 9, 0, "x"], "has 8 bytes, not 9"),
    ("h0", ["get", "none"], "there is no region 'none'"),
    ("h0", ["get", "n" * 48], "use 1 to 47 bytes"),
    ("h0", ["tell", "bell", 4, 0], "the hosts are 0 to 3"),
    ("head", ["get", "small"], "head has no board"),
])
def test_the_library_says_what_is_wrong(shared, host, words, message):
    assert message in shared.exec(host, *board(*words), status=1).stderr


def test_a_signal_waits_for_the_next_handle_that_opens(shared):
    shared.exec("h3", *board("tell", "early", 0, 7))
    shared.exec("h0", *board("put", "early", 9, 0, "x"), status=1)
    assert shared.exec("h0", *board("hear", "early")).stdout == "3 7\n"


@pytest.mark.parametrize("settings, way", [("", "read"), ("", "wait"),
                                           ("access: 0s, read: unlimited", "read")])
def test_a_program_that_polls_sees_time_pass(run, settings, way):
    done = run(STAR + f"awg: {{{settings}}}", "--", "mpirun", "-np", 2, *board("poll", way))
    assert 1_000_000 < int(done.stdout) < 1_000_000 * (1 + 1 / 64) + 10_000
    assert "verdict: ok" in done.stderr


def turns_in_a_second(cluster):
    before = cluster.status()["clock"]["turns"]
    cluster.exec("h0", "sleep", 1)
    return cluster.status()["clock"]["turns"] - before


def test_a_ring_that_is_idle_or_cut_costs_next_to_nothing(up):
    cluster = up(STAR + "awg: {}")
    assert turns_in_a_second(cluster) < 100
    cluster.verb("link", "h1-a0", "--loss", "100%")
    writer = cluster.background("exec", "h2", "--", *board("put", "cut", 64, 0, "x"))
    assert turns_in_a_second(cluster) < 1000 and writer.poll() is None
    cluster.verb("link", "h1-a0", "--loss", "0%")
    assert writer.wait(harness.TIMEOUT) == 0


def test_a_failed_host_is_tuned_out_and_comes_back_up_to_date(ring):
    ring.verb("link", "h1-a0", "down")
    await_rings(ring, [["h0", "h2", "h3"]])
    assert ring.json("awg")["hosts"][1]["state"] == "link-down"
    put(ring, "h2", "failure", "without h1")
    ring.verb("awg", "tune", "h3", "h2", "h1", "h0")
    ring.kill_controller()
    ring.verb("link", "h1-a0", "up")
    await_rings(ring, [["h0", "h3", "h2", "h1"]])
    killed = ring.status()["hosts"][0]["board_pid"]
    os.kill(killed, signal.SIGKILL)
    wait_until(lambda: ring.status()["hosts"][0]["board_pid"] not in (killed, None), "it is back")
    await_rings(ring, [["h0", "h3", "h2", "h1"]])
    assert [get(ring, host, "failure") for host in ALL[:2]] == ["without h1"] * 2


def test_copies_end_equal_on_lossy_fibres(up, tmp_path):
    cluster = up(STAR + "awg: {loss: 1%}")
    report = tmp_path / "report.json"
    cluster.mpirun("--report", report, "-np", 4, *board("scramble", "lossy", 20))
    digests = cluster.mpirun("-np", 4, *board("digest", "lossy")).stdout.split()
    assert len(digests) == 4 and len(set(digests)) == 1
    directions = [one for link in json.loads(report.read_text())["links"]
                  for one in link["directions"]]
    assert sum(one["drops"] for one in directions) > 50
    assert not any(one["emulator_drops"] for one in directions)
    assert cluster.mpirun("-np", 4, *ON_RING, built("collectives.c")).stdout == "passed\n"


def test_accesses_take_the_models_time(run):
    """The last frame is ready when the write ends, and the token is then three hops from h3."""
    slow = STAR + "awg: {rate: 8Gbit, write: 1MB/s, read: 2MB/s, access: 20ms, fibre: 2000km}"
    done = run(slow, "--", "lambdabed", "exec", "h3", "--", *board("time_accesses", 1000))
    flight = 500 + 10_000_000
    expected = [21_000_000, 3 * (16 + flight) + 4 * (1016 + flight), 20_500_000]
    assert list(map(int, done.stdout.split())) == pytest.approx(expected, abs=1)  # for a reading


@pytest.mark.parametrize("settings", ["", "fibre: 100km, delay: 2us, jitter: 1us", "loss: 1%"])
def test_a_job_repeats_exactly_from_cluster_to_cluster(up, settings):
    def times():
        job = Job(up(STAR + f"awg: {{{settings}}}"), *parameters(path="awg", compress="off"),
                  "lambdabed-poisson", "--json", "--size", "XS", "--iterations", 3)
        assert job.report["fidelity"]["verdict"] == "ok"
        return json.loads(job.output)["seconds"], job.report["jobs"][0]["seconds"]

    first = times()
    assert min(first) > 0 and times() == first


def transfer(cluster, size, *more):
    return Job(cluster, "-np", 4, "--map-by", "node", *more, *scene("transfer", 0, 2, size, 3))


def test_messages_larger_than_their_queue_keep_off_the_tree(shared):
    job = transfer(shared, 20000, *parameters(path="awg", awg_layout="fixed", awg_queue=512))
    assert job.total("ring_bytes") == job.total("wire_bytes") > 60000
    assert job.bytes["host"] == 0 and job.crossed("a0", "h2") > 60000
    assert [rank["ring_memory_bytes"] for rank in job.ranks] == [4 * 512] * 4


def test_only_queues_in_use_take_memory(shared):
    held = [rank["ring_memory_bytes"] for rank in transfer(shared, 300000, *ON_RING).ranks]
    assert held[1:] == [4 * 512] * 3 and 100000 < held[0] < 2**20 / 4


def test_a_job_that_the_memory_cannot_hold_is_told_what_it_needs(shared):
    done = shared.mpirun("-np", 8, *parameters(path="awg", awg_layout="fixed", awg_queue="64k"),
                         "lambdabed-poisson", status=1)
    assert "8 ranks needs 4 MiB (4194304 bytes)" in done.stderr and "has 1 MiB" in done.stderr


@pytest.mark.long
def test_jobs_share_the_board_and_give_its_memory_back(shared):
    words = ["-np", 6, *ON_RING, "--mca", "btl", "self,lambda", built("collectives.c")]
    jobs = [shared.background("mpirun", *words) for _ in range(2)]
    assert [job.communicate(timeout=harness.TIMEOUT)[0] for job in jobs] == ["passed\n"] * 2
    shared.exec("h0", *board("put", "most", 900000, 0, "x"))
    shared.exec("h0", *board("remove", "most"))


def test_auto_picks_ring_or_tree_by_size(up):
    cluster = up(STAR + "awg: {access: 100us}")
    for size, network in (500, "leaf"), (50000, "ring"):
        job = transfer(cluster, size)
        assert (job.total("ring_bytes") > 3 * size) == (network == "ring")
        assert (job.bytes["host"] > 6 * size) == (network == "leaf")
        [path] = cluster.json("explain", "h0", "h2", "--size", size)["ways"]
        assert path["hops"][0]["network"] == network
    assert transfer(cluster, 50000, *parameters(path="tree")).bytes["awg"] == 0


def exchanging(cluster, folder, *more):
    job = cluster.background("mpirun", "--report", folder / "report.json", "-np", 4, "--map-by",
                             "node", *more,
                             *scene("all_to_all", 40000, folder / "started", folder / "stop"))
    wait_until((folder / "started").exists, "the job has started")
    return job


def another_round(folder):
    for _ in range(2):
        (folder / "started").unlink()
        wait_until((folder / "started").exists, "the job has made a round")


def test_a_job_on_the_ring_outlives_any_order_but_not_a_host_that_leaves(ring, tmp_path):
    job = exchanging(ring, tmp_path, *ON_RING)
    for order in "h3 h1 h0 h2", "h0 h2 h1 h3", "h3 h2 h1 h0":
        ring.verb("awg", "tune", *order.split())
    ring.kill_controller()
    ring.wait_until_ready()
    another_round(tmp_path)
    ring.verb("awg", "leave", "h2")
    assert "the AWG ring does not lead to rank" in job.communicate(timeout=60)[1]
    assert job.returncode == 1


def test_under_auto_a_job_goes_on_over_the_tree(ring, tmp_path):
    job = exchanging(ring, tmp_path)
    ring.verb("link", "h1-a0", "down")
    another_round(tmp_path)
    ring.verb("link", "h1-a0", "up")
    os.kill(ring.status()["hosts"][3]["board_pid"], signal.SIGKILL)
    another_round(tmp_path)
    (tmp_path / "stop").touch()
    assert job.wait(60) == 0, job.communicate()
    report = json.loads((tmp_path / "report.json").read_text())
    ranks = report["jobs"][0]["ranks"]
    assert [rank["wire_bytes"] > rank["ring_bytes"] > 0 for rank in ranks] == [True] * 4
    ring.wait_until_ready()
