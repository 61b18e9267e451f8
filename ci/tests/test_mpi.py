"""All of MPI over the BTL: inside hosts, inside leaves, through relays, and on the ring."""

import functools

import pytest

import harness
from mpi_programs import Job, built, parameters, scene

MIXED = """
slots: 2
mtu: 9000
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]
optical: {rate: unlimited, circuits: 1, connect: [[h1, h2]]}
"""
RING = "awg: {frame: 8KiB, write: 1GB/s, read: 1GB/s}\n"
APART = ["--map-by", "node"]


def on_the_ring(cluster):
    cluster.mpirun = functools.partial(cluster.mpirun, *parameters(path="awg"))
    return cluster


@pytest.fixture(scope="module", params=["relays", "ring"])
def cluster(request, up_for_module):
    if request.param == "ring":
        return on_the_ring(up_for_module(MIXED + RING))
    return up_for_module(MIXED)


@pytest.fixture(scope="module", params=["relays", "ring", "tcp"])
def exact(request, up_for_module):
    text = MIXED + "cpu: {speed: unlimited}\n"
    if request.param == "ring":
        return on_the_ring(up_for_module(text + RING))
    cluster = up_for_module(text)
    if request.param == "tcp":
        cluster.mpirun = functools.partial(cluster.mpirun, "--mca", "btl", "self,vader,tcp")
    return cluster


@pytest.fixture(scope="module")
def slow(up_for_module):
    return up_for_module("star-2")


@pytest.fixture(scope="module", params=["tree", "ring"])
def narrow(request, slow, up_for_module):
    """A path on which compression pays."""
    if request.param == "ring":
        return on_the_ring(
            up_for_module("tree: [{fanout: 2, rate: 100Mbit}]\nawg: {write: 100Mbit}"))
    return slow


@pytest.mark.parametrize("ranks", [pytest.param(["-np", 8], marks=pytest.mark.long, id="even"),
                                   pytest.param(["-np", 5, *APART], id="uneven")])
@pytest.mark.parametrize(
    "source", ["point_to_point.c", "collectives.c", "one_sided.c", "threads.c", "fortran.f90"]
)
def test_a_program_passes(cluster, source, ranks):
    job = Job(cluster, *ranks, built(source))
    assert job.output == "passed\n" and job.report["fidelity"]["verdict"] == "ok"
    assert job.total("ring_bytes" if job.bytes["awg"] else "relayed_bytes") > 0


def test_mpi4py_needs_no_flags_for_objects_or_windows(cluster):
    assert cluster.mpirun("-np", 6, *scene("python")).stdout == "passed\n"


@pytest.mark.parametrize("ranks", [1, 2])
def test_windows_work_on_one_host(cluster, ranks):
    assert cluster.mpirun("-np", ranks, built("one_sided.c")).stdout == "passed\n"


def test_a_window_allocated_inside_a_host_needs_no_help_from_its_target(cluster):
    cluster.mpirun("-np", 2, *scene("no_help_from_the_target"))


def test_a_flush_means_that_the_update_is_in_place(cluster):
    cluster.mpirun("-np", 2, *APART, *scene("flush_means_done"))


def test_an_epoch_of_post_and_start_takes_one_round_trip(slow):
    """The post goes one way. The put and the epoch's end go the other, and nothing answers them."""
    few, many = (Job(slow, "-np", 2, *scene("epochs", count)).ranks for count in (1, 11))
    assert [b["fragments"] - a["fragments"] for a, b in zip(few, many)] == [20, 10]


def test_synchronisation_takes_none_of_a_windows_room_for_operations(cluster):
    """With no room at all, a post to one origin is what a post to thousands otherwise is."""
    done = cluster.mpirun("-np", 3, *APART, "--mca", "osc_lambda_max_buffered", 0,
                          built("one_sided.c"))
    assert done.stdout == "passed\n"


def test_an_answer_that_nobody_collects_holds_up_no_operation(cluster, tmp_path):
    cluster.mpirun("-np", 2, *APART, *scene("uncollected_answer", tmp_path))


def test_a_rank_that_has_ended_its_epoch_need_not_help_the_other(cluster, tmp_path):
    cluster.mpirun("-np", 2, *APART, *scene("no_help_after_an_epoch", tmp_path))


@pytest.mark.long
def test_a_crowded_window_takes_little_memory(cluster):
    assert int(cluster.mpirun("-np", 4, *APART, *scene("crowd_a_window")).stdout) < 24 * 1024


def test_spawned_ranks_are_told_from_their_parents_and_may_leave_first(cluster):
    job = Job(cluster, "-np", 2, built("spawn.c"))
    assert job.output == "passed\n"
    hosts = [[rank["host"] for rank in each["ranks"]] for each in job.report["jobs"]]
    assert hosts == [["h0", "h0"], ["h1", "h1"]]
    assert job.total("payload_bytes") > 4 * 400000


@pytest.mark.parametrize("btl", ["self,vader,lambda,tcp", "self,vader,tcp"])
def test_a_spawn_leaves_the_daemons_heaps_intact(slow, btl):
    """glibc fills fresh memory with the byte, so that a read beyond an array finds no zeros."""
    done = slow.mpirun("--leave-session-attached", "--mca", "btl", btl, "--oversubscribe", "-np", 2,
                       built("spawn.c"), env={"MALLOC_PERTURB_": "85"})
    assert done.stdout == "passed\n" and "PMIX ERROR" not in done.stderr


@pytest.mark.long
def test_a_message_of_more_than_two_gibibytes(cluster):
    without_han = ["--mca", "coll", "^han"]  # In Open MPI 5 it adds an allreduce to the barrier.
    job = Job(cluster, "-np", 2, *APART, *without_han, *parameters(compress="lz4"), built("huge.c"))
    assert job.output == "passed\n"
    assert job.ranks[0]["payload_bytes"] == 8 * (2**28 + 12345)


def test_ranks_on_one_host_use_shared_memory(cluster):
    job = Job(cluster, "-np", 2, *scene("transfer", 0, 1, 1000000, 1))
    assert job.bytes["host"] == job.total("payload_bytes") == 0 and job.bytes["awg"] < 10000


def test_no_wait_lasts_until_a_sleep_runs_out(exact):
    """A rank that missed its waking would sleep for 10 ms, in the first round as in any other."""
    done = exact.mpirun("-np", 5, *APART, built("sleeps.c", "-rdynamic"), "timed")
    assert float(done.stdout) < 0.01


def test_a_job_repeats_exactly(exact):
    words = ["--strict", *parameters(compress="zstd"), "lambdabed-poisson", "--size", "S",
             "--iterations", 2]
    first, second = (Job(exact, *words).report["jobs"][0]["seconds"] for _ in range(2))
    assert first == pytest.approx(second, rel=0.001)


def test_a_program_runs_alone_on_the_head_node(slow):
    assert slow.exec("head", built("collectives.c")).stdout == "passed\n"


def test_counters_are_mpi_t_variables(slow):
    assert slow.mpirun("-np", 2, built("counters.c")).stdout == "passed\n"


@pytest.mark.parametrize(
    "data, settings, counter, least_ratio",
    [
        ("digits", {}, "zstd_bytes", 2.2),
        ("keys", {}, "filtered_bytes", 2.9),
        ("random", {}, "uncompressed_bytes", 0.997),
        ("digits", {"compress": "off"}, "uncompressed_bytes", 0.997),
        ("digits", {"compress": "ZLIB"}, "zlib_bytes", 1.9),
        ("keys", {"compress": "lz4", "filter": "shuffle4"}, "lz4_bytes", 2),
        ("floats", {"compress": "bits", "filter": "linear8"}, "bits_bytes", 1.2),
        ("digits", {"method": "whole"}, "zlib_bytes", 1.9),
        ("digits", {"method": "stream", "compression_buffer": "2k", "communication_buffer": 2048},
         "zlib_bytes", 1.9),
    ],
)
def test_compression_is_as_asked(narrow, data, settings, counter, least_ratio):
    """Left to choose, a slow CPU rightly sends its first blocks plain: it has no rate yet."""
    iterations, least_share = (2, 0.99) if settings else (16, 0.95)
    job = Job(narrow, "-np", 2, *parameters(**settings), "lambdabed-pingpong", "--data", data,
              "--size", "512KiB", "--iterations", iterations, "--warmup", 0)
    assert job.total(counter) > least_share * job.total("payload_bytes")
    by_codec = ("uncompressed_bytes", "zlib_bytes", "lz4_bytes", "zstd_bytes", "bits_bytes")
    assert sum(map(job.total, by_codec)) == job.total("payload_bytes")
    assert job.total("payload_bytes") / job.total("wire_bytes") > least_ratio
    assert job.total("wire_bytes") < sum(job.crossed(switch, host) for switch in ("s0", "a0")
                                         for host in ("h0", "h1"))


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"compress": "gzip"}, "one of: auto, off, zlib, lz4, zstd, bits"),
        ({"path": "air"}, "one of: auto, tree, awg, direct"),
        ({"path": "direct"}, "there are no direct links here"),
        ({"path": "awg"}, "there is no AWG ring here"),
        ({"awg_queue": 100}, "must be from 512"),
        ({"method": "stream", "compress": "lz4"}, "is zlib with no filter"),
        ({"communication_buffer": "2k"}, "only with btl_lambda_method stream"),
        ({"window": "1k"}, "must be from 131072"),
        ({"checksum": "off"}, "one of: auto, all"),
        ({"spin": "soon"}, "btl_lambda_spin"),
        ({"if_include": "ib0"}, "has no IPv4 interface"),
    ],
)
def test_a_bad_parameter_ends_the_job(slow, settings, message):
    done = slow.mpirun("-np", 2, *parameters(**settings), "lambdabed-poisson", status=1)
    assert message in done.stderr and done.stdout == ""


def test_ompi_info_and_the_manual_cover_every_parameter_and_counter(slow):
    lines = slow.exec("h0", "ompi_info", "--param", "btl", "lambda", "--level", 3,
                      "--parsable").stdout.splitlines()
    fields = [line.split(":", 6) for line in lines if line.startswith("mca:btl:lambda:")]
    fields = [field for field in fields if field[3] in ("param", "pvar")]
    helped = {field[4] for field in fields if field[5] == "help" and len(field[6]) > 20}
    assert helped == {field[4] for field in fields}
    assert {"btl_lambda_compress", "btl_lambda_path", "btl_lambda_wire_bytes"} <= helped
    manual = (harness.ROOT / "docs" / "btl.md").read_text()
    assert [name for name in helped if f"`{name.removeprefix('btl_lambda_')}`" not in manual] == []
