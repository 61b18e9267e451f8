"""Clusters of many hosts, and the refusal of those that the machine cannot hold."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest

import harness
from mpi_programs import Job, built, scene

LARGEST = """
tree: [{fanout: 64, rate: 1Gbit}, {fanout: 64, rate: 4Gbit}]
optical: {rate: 32Gbit, circuits: 2048}
"""
ABOVE_256 = """
tree: [{fanout: 40, rate: 1Gbit}, {fanout: 7, rate: 4Gbit}]
optical: {rate: 32Gbit, circuits: 1, connect: [[h1, h279]]}
"""
SMALL = """
slots: 2
mtu: 9000
cpu: {speed: unlimited}
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]
optical: {rate: 10Gbit, circuits: 1, connect: [[h1, h2]]}
"""
AS_LARGE = ["--mca", "rtc_lambda_max_hosts", 0]
WITHOUT_TABLE = [*AS_LARGE, "--mca", "orte_tmpdir_base", "/dev/shm"]  # Each host has its own.
MAPS_TABLE = """
from mpi4py import MPI
maps = MPI.COMM_WORLD.allreduce("/addresses." in open("/proc/self/maps").read())
if MPI.COMM_WORLD.rank == 0:
    print(maps)
"""
NEIGHBOURS = """
from mpi4py import MPI
world = MPI.COMM_WORLD
ring = world.Create_dist_graph([world.rank], [1], [(world.rank + 1) % world.size], reorder=True)
sizes = ring.allgather(world.Split_type(MPI.COMM_TYPE_SHARED).size)
if world.rank == 0:
    print(sizes)
"""


@pytest.fixture
def file_of(tmp_path):
    return lambda text: harness.topology_argument(text, tmp_path)


def test_validate_takes_4096_hosts_and_no_more(lambdabed, file_of):
    hosts = json.loads(lambdabed("validate", file_of(LARGEST), "--json").stdout)["hosts"]
    assert (len(hosts), hosts[-1]["address"]) == (4096, "10.0.16.0")
    done = lambdabed("validate", file_of("tree: [{fanout: 4097, rate: 1G}]"), status=2)
    assert "4097 hosts, and the limit is 4096" in done.stderr


def test_graph_draws_4096_hosts(lambdabed, file_of):
    picture = ElementTree.fromstring(lambdabed("graph", file_of(LARGEST)).stdout)
    assert {f"h{n}" for n in range(4096)} <= {each.text for each in picture.iterfind(".//{*}text")}


def test_plan_gives_each_of_4096_hosts_its_partner(lambdabed, file_of, tmp_path):
    traffic = tmp_path / "traffic.csv"
    traffic.write_text("src,dst,size,count\n"
                       + "".join(f"{n},{n ^ 2048},1000000,1\n" for n in range(4096)))
    plan = json.loads(lambdabed("plan", file_of(LARGEST), "--traffic", traffic, "--method",
                                "balanced", "--json").stdout)
    assert sorted(plan["circuits"]) == sorted([f"h{n}", f"h{n + 2048}"] for n in range(2048))


def test_circuit_set_takes_a_matching_of_all_ports_of_4096_hosts(lambdabed):
    """It gets as far as looking for the cluster."""
    hosts = 8 * [f"h{n}" for n in range(4096)]
    done = lambdabed("circuit", "set", *hosts, "--name", harness.unique_name(), status=1)
    assert "no cluster named" in done.stderr


@pytest.mark.parametrize("network, limit", [
    ("awg: {}", "64"),
    ("optical: {rate: 1G, schedule: {kind: round-robin, slice: 1ms}}", "at most 256 hosts"),
    ("optical: {rate: 1G, attach: leaves}", "1024"),
])
def test_a_network_with_a_lower_limit_states_it(lambdabed, file_of, network, limit):
    tree = LARGEST.strip().splitlines()[0]
    assert limit in lambdabed("validate", file_of(f"{tree}\n{network}"), status=2).stderr


def test_too_few_descriptors_are_refused_at_once(root):
    done = harness.call("prlimit", "--nofile=1024", harness.COMMAND, "run", "hybrid-1024", "--",
                        "true", status=125, timeout=10)
    assert "this machine cannot hold hybrid-1024" in done.stderr
    assert re.search(r"\d+ descriptors in one process, and ulimit -Hn leaves 1024", done.stderr)


def test_a_cluster_that_is_too_small_for_a_full_job_runs_a_smaller_one(real_root, tmp_path):
    (tmp_path / "meminfo").write_text("MemAvailable: 102400 kB\n")
    run = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /proc/meminfo && exec "$@"',
           tmp_path / "meminfo", harness.COMMAND, "run", "star-4", "--", "mpirun"]
    lack = "cannot hold star-4 with a rank on each of its 4 hosts"
    assert lack in harness.call(*run, "hostname", status=125).stderr
    done = harness.call(*run, "-np", 1, "hostname")
    assert done.stdout == "h0\n" and lack in done.stderr


def test_too_little_memory_is_refused_at_once(real_root, tmp_path):
    (tmp_path / "meminfo").write_text("MemAvailable: 1048576 kB\n")
    done = harness.call("unshare", "--mount", "sh", "-c",
                        'mount --bind "$0" /proc/meminfo && exec "$@"', tmp_path / "meminfo",
                        harness.COMMAND, "run", "hybrid-1024", "--", "true", status=125, timeout=10)
    assert re.search(r"GiB of memory, and the machine leaves 1 GiB", done.stderr)


@pytest.mark.long
@pytest.mark.parametrize("parameters", [
    ["--prtemca", "rml_base_radix", 2] if harness.OPEN_MPI_5 else ["--mca", "routed_radix", 2],
    [] if harness.OPEN_MPI_5 else ["--mca", "rtc_lambda_max_hosts", 1],
], ids=["daemons that talk to each other", "daemons as in a large job"])
def test_ranks_know_each_others_hosts(run, parameters):
    done = run("tree: [{fanout: 4, rate: 1G}]\nslots: 2", "--", "mpirun", *parameters,
               harness.PYTHON, "-c", NEIGHBOURS)
    assert done.stdout.strip() == str([2] * 8) and "Unable to extract" not in done.stderr


@pytest.mark.skipif(harness.OPEN_MPI_5, reason="only ORTE starts large jobs differently")
class TestStartedAsALargeJob:
    @pytest.fixture(scope="class")
    def cluster(self, up_for_module):
        return up_for_module(SMALL)

    @pytest.mark.parametrize("options, ranks", [([], 0), (AS_LARGE, 8), (WITHOUT_TABLE, 0)])
    def test_ranks_share_a_table_if_they_can_see_it(self, cluster, options, ranks):
        assert cluster.mpirun(*options, harness.PYTHON, "-c", MAPS_TABLE).stdout == f"{ranks}\n"

    def test_a_cluster_on_several_machines_has_no_table(self, cluster):
        script = 'touch "$0"; mpirun -np 1 "$@" printenv LAMBDABED_ADDRESS_TABLE; rm "$0"'
        done = cluster.exec("head", "sh", "-c", script,
                            harness.STATE / cluster.name / "machines.json", *AS_LARGE)
        assert done.stdout == "\n"

    @pytest.mark.parametrize("placing", [[], ["-np", 4, "--map-by", "node"]])
    def test_the_times_are_those_of_a_small_job(self, run, placing):
        usual, with_table, without = (
            run(SMALL, "--strict", "--", "mpirun", *options, *placing, built("strides.c")).stdout
            for options in ([], AS_LARGE, WITHOUT_TABLE))
        assert int(usual.split()[-1]) > 0 and with_table == usual and without == usual

    @pytest.mark.long
    @pytest.mark.parametrize("options", [
        AS_LARGE, WITHOUT_TABLE, [*AS_LARGE, "--mca", "btl", "self,vader,tcp"],
        [*AS_LARGE, "--mca", "btl", "self,vader,lambda,tcp"],
    ], ids=["table", "no table", "tcp", "both"])
    @pytest.mark.parametrize("source, ranks",
                             [("threads.c", 5), ("one_sided.c", 5), ("spawn.c", 2)])
    def test_a_program_passes(self, cluster, options, source, ranks):
        job = Job(cluster, *options, "-np", ranks, "--map-by", "node", built(source))
        assert job.output == "passed\n" and job.report["fidelity"]["verdict"] == "ok"

    def test_mpi4py_passes(self, cluster):
        assert cluster.mpirun(*AS_LARGE, "-np", 6, *scene("python")).stdout == "passed\n"

    def test_a_rank_without_our_btl_ends_the_job(self, cluster):
        program = built("size.c")
        done = cluster.mpirun(*AS_LARGE, "-np", 2, program, ":", "-np", 1, "env",
                              "OMPI_MCA_btl=self,tcp", program, status=1)
        assert "rank 2 does not use this BTL" in done.stderr


@pytest.mark.long
def test_a_long_start_says_how_far_it_is(run):
    done = run("tree: [{fanout: 2, rate: 1G}]\n"
               "optical: {rate: 1G, setup: 11s, connect: [[h0, h1]]}", "--", "true")
    assert re.search(r"starting for \d+ s: the standing circuits", done.stderr)


@pytest.mark.long
def test_a_job_above_256_hosts_under_a_low_soft_limit(root, file_of, tmp_path):
    """mpirun has a connection to each host, and so needs more than the 256 descriptors."""
    path = tmp_path / "report.json"
    program = tmp_path / "short_job"
    harness.call("mpicc", harness.ROOT / "ci/bench/short_job.c", "-o", program)
    script = (f"mpirun {program} && mpirun --host h1,h279 -np 2 lambdabed-pingpong --size 1MB "
              "--data random --iterations 2 --warmup 0 >&2")
    done = harness.call("prlimit", "--nofile=256:", harness.COMMAND, "run", file_of(ABOVE_256),
                        "--strict", "--report", path, "--", "sh", "-c", script, timeout=600)
    assert done.stdout == "280\n"
    report = json.loads(path.read_text())
    assert [rank["host"] for rank in report["jobs"][0]["ranks"]] == [f"h{n}" for n in range(280)]
    carried = {link["name"]: link["bytes"] for link in report["links"]}
    assert all(carried[f"h{n}-s{n // 40}"] and carried[f"h{n}-head"] for n in range(280))
    assert carried["h279-o0"] > 4e6
    harness.lambdabed("report", path)
    assert "h279" in path.with_suffix(".html").read_text()
