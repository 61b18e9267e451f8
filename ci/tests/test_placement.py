"""Ranks run on the hosts, within their slots and as one job, and plans follow them there."""

import json
import shutil

import pytest

from harness import (
    OPEN_MPI_5, TIMEOUT, before_verdict, call, lambdabed, topology_argument, wait_until,
)
from mpi_programs import SOURCES, Job, built, parameters, scene

PLACEMENT = ["sh", "-c", 'echo "$OMPI_COMM_WORLD_RANK $(hostname)"']
DEFAULT_FILE = "prte_default_hostfile" if OPEN_MPI_5 else "orte_default_hostfile"
DEFAULT_FILE_VARIABLE = ("PRTE_MCA_" if OPEN_MPI_5 else "OMPI_MCA_") + DEFAULT_FILE
AT_ONCE = ["--mca", "odls_base_sigkill_timeout", 0]  # or a failed job lingers for seconds
# Neither one slot, which --host would give, nor a likely number of cores, which a file would.
TRIPLES = "slots: 3\ntree: [{fanout: 3, rate: 1Gbit}]\n"


@pytest.fixture(scope="module")
def triples(up_for_module):
    return up_for_module(TRIPLES)


@pytest.fixture(scope="module")
def of_mpich(tmp_path_factory):
    if not shutil.which("mpicc.mpich"):
        pytest.skip("needs MPICH, from the package libmpich-dev")
    program = tmp_path_factory.mktemp("mpich") / "size"
    call("mpicc.mpich", SOURCES / "size.c", "-o", program)
    return program


def hosts_of(done):
    return " ".join(line.split()[1] for line in sorted(done.stdout.splitlines()))


def assert_refused(done, *words):
    assert done.stdout == ""
    for word in words:
        assert word in before_verdict(done.stderr)
    assert "verdict: failed\nlambdabed:   a job was refused: " in done.stderr


@pytest.mark.parametrize("words, variables", [
    (["--hostfile", "hosts"], {}),
    (["-machinefile", "hosts"], {}),
    (["--default-hostfile", "hosts"], {}),
    ([], {DEFAULT_FILE_VARIABLE: "hosts"}),
    (["--host", "H2,10.0.0.1"], {}),
    (["-H", "10.1.0.3", "-H", "h0"], {}),
])
def test_hosts_have_their_slots_however_they_are_named(triples, tmp_path, words, variables):
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbf# ours\r\n10.0.0.3\r\n\r\n10.1.0.1 # last")
    done = triples.mpirun(*words, *PLACEMENT, cwd=tmp_path, env=variables)
    assert hosts_of(done) == "h2 h2 h2 h0 h0 h0" and before_verdict(done.stderr) == ""


@pytest.mark.parametrize("words, text, hosts", [
    (["--host", "h1,h2", "-np", 2], "", "h1 h2"),
    (["--hostfile", "f", "-np", 4], "h1 slots=64\nh2 slots=64\n", "h1 h1 h1 h2"),
    (["--hostfile", "f", "-np", 4, "--oversubscribe"], "h1 slots=4\nh2 slots=4\n", "h1 h1 h1 h1"),
    (["--hostfile", "f", "--map-by", "seq"], "h2\r\n10.0.0.1\r\nh2", "h2 h0 h2"),
    (["--rankfile", "f"], "rank 0=10.0.0.3 slot=0\r\nrank 1=H1 slot=0\r\n", "h2 h1"),
])
def test_the_user_places_ranks_within_the_slots(triples, tmp_path, words, text, hosts):
    (tmp_path / "f").write_text(text)
    assert hosts_of(triples.mpirun(*words, *PLACEMENT, cwd=tmp_path)) == hosts


def test_an_application_file_names_hosts_too(triples, tmp_path):
    (tmp_path / "apps").write_text("--host 10.0.0.2 hostname\n-np 1 --host h2 hostname\n")
    done = triples.mpirun("--app", "apps", cwd=tmp_path)
    assert sorted(done.stdout.split()) == ["h1", "h1", "h1", "h2"]


@pytest.mark.parametrize("words, text, cause", [
    (["--host", "localhost:2"], b"", "--host localhost:2: 'localhost' is the head node"),
    (["--hostfile", "f"], b"h1\nhead slots=1\n", "f:2: 'head' is the head node"),
    (["--rankfile", "f"], b"rank 0=127.0.0.1 slot=0\n", "f:1: '127.0.0.1' is the head node"),
    (["--mca", DEFAULT_FILE, "none"], b"", "no default host file"),
    (["--hostfile", "f"], b"", "f names no host"),
    (["--hostfile", "f"], "h0\n".encode("utf-16"), "save it as UTF-8"),
    (["--hostfile", "absent"], b"", "absent: No such file"),
])
def test_ranks_off_the_hosts_are_refused(triples, tmp_path, words, text, cause):
    (tmp_path / "f").write_bytes(text)
    assert_refused(triples.mpirun(*words, "hostname", cwd=tmp_path, status=125), cause)


def test_mpirun_without_the_clusters_environment_is_refused(run):
    script = "env -i HOME=/ PATH=/usr/bin /usr/bin/mpirun --allow-run-as-root -np 2 hostname | cat"
    assert_refused(run("star-2", "--strict", "--", "sh", "-c", script, status=123), "env -i")


def test_a_scripts_own_parameter_files_leave_the_ranks_on_the_hosts(triples):
    done = triples.exec("head", "env", "OMPI_MCA_mca_base_param_files=/dev/null", "mpirun",
                        "-np", 4, *PLACEMENT)
    assert hosts_of(done) == "h0 h0 h0 h1"


def test_the_clusters_parameters_beat_those_in_the_users_file(triples, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("btl = self\n")
    triples.mpirun("--host", "h0,h1", "-np", 2, "lambdabed-pingpong", "--size", 8,
                   env={"HOME": str(tmp_path)})


def test_a_job_whose_daemon_dies_has_failed(triples):
    done = triples.exec("head", "sh", "-c", "mpirun -np 1 sh -c 'kill -9 $PPID'; echo $?",
                        status=None)
    assert done.stdout.split()[-1] != "0"


def test_a_program_alone_may_run_on_the_head_node(run):
    done = run("star-2", "--", built("size.c"))
    assert done.stdout == "1\n" and "head node" not in done.stderr and "failed" not in done.stderr


def test_hydra_by_its_full_path_is_noticed(run, of_mpich):
    done = run("star-2", "--strict", "--", "env", "-i", shutil.which("mpiexec.mpich"), "-n", 2,
               of_mpich, status=123)
    assert done.stdout == "2\n" and "ranks ran on the head node" in done.stderr


def test_spawning_keeps_off_the_management_network(run, tmp_path):
    done = run("star-4", "--report", tmp_path / "r.json", "--", "mpirun", "-np", 2,
               built("spawn_and_sum.c"))
    jobs = json.loads((tmp_path / "r.json").read_text())["jobs"]
    assert [[rank["host"] for rank in job["ranks"]] for job in jobs] == [["h0", "h1"], ["h2", "h3"]]
    assert done.stdout == "sum 6\n"
    assert "management" not in done.stderr and "failed" not in done.stderr


@pytest.mark.parametrize("network, blamed", [("eth0", False), ("mgmt0", True)])
def test_mpirun_on_a_host_is_blamed_only_for_payload(run, network, blamed):
    """ARP would go on for seconds after the job, and be blamed on the next one."""
    script = (f"mpirun --mca btl self,tcp --mca btl_tcp_if_include {network} -np 2 "
              "lambdabed-pingpong --size 8 --iterations 20 >&2 && ip neighbour show dev mgmt0")
    done = run("star-4", "--", "lambdabed", "exec", "h1", "sh", "-c", script)
    assert {line.split()[-1] for line in done.stdout.splitlines()} == {"PERMANENT"}
    assert ("over the management network" in done.stderr) == blamed


@pytest.mark.parametrize("words, variables, message", [
    (["--mca", "btl", "self,tcp", *parameters(compression="off")], {}, "by --mca"),
    (["--mca", "btl", "^lambda", "--am", "own.conf"], {}, "own.conf"),
    (parameters(compression="off"), {}, "by --mca"),
    ([], {"OMPI_MCA_btl_lamda_compress": "off"}, "btl_lamda_compress, which is set"),
    (["--am", "own.conf"], {}, "own.conf"),
    (["--tune", "tune.conf"], {}, "tune.conf"),
    ([], {"HOME": "."}, ".openmpi/mca-params.conf"),
])
def test_a_misspelt_parameter_is_refused(triples, tmp_path, words, variables, message):
    (tmp_path / ".openmpi").mkdir()
    equals = "=" if OPEN_MPI_5 else " = "
    for name in ("own.conf", ".openmpi/mca-params.conf"):
        (tmp_path / name).write_text(f"btl_lambda_spin{equals}0\nbtl_lambda_compres{equals}off\n")
    (tmp_path / "tune.conf").write_text("--mca btl_lambda_Compress off\n")
    done = triples.mpirun(*words, *AT_ONCE, "-np", 1, built("size.c"), cwd=tmp_path, env=variables,
                          status=1)
    assert message in done.stderr and "did you mean btl_lambda_compress?" in done.stderr
    assert done.stdout == ""


def test_a_misspelt_parameter_of_one_sided_calls_is_refused(triples):
    done = triples.mpirun("--mca", "osc_lambda_max_bufered", 4096, *AT_ONCE, "-np", 1,
                          built("size.c"), status=1)
    assert "did you mean osc_lambda_max_buffered?" in done.stderr and done.stdout == ""


# The set-up time is far longer than the job, which so has no circuit unless it waits for one.
LEAVES = """
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 4, rate: 10Mbit}]
optical: {rate: 1Gbit, circuits: 2, setup: 500ms}
"""
SIZE = 200_000
TRANSFER = [*parameters(compress="off"), *scene("transfer", 0, 1, SIZE, 1)]


def traffic_of(folder, source, target):
    (folder / "t.csv").write_text(f"src,dst,size,count\n{source},{target},{SIZE},1\n")
    return folder / "t.csv"


def circuits_of(cluster):
    return sorted(sorted(each["hosts"]) for each in cluster.json("circuit", "list")["circuits"]
                  if each["state"] == "up")


def test_circuits_are_planned_for_where_the_ranks_are(up, tmp_path):
    cluster = up(LEAVES, "--traffic", traffic_of(tmp_path, 0, 1))
    (tmp_path / "hosts").write_text("h7\nh2\n")
    (tmp_path / "ranks").write_text("rank 1=h1 slot=0\nrank 0=h5 slot=0\n")
    for words, sender in [(["--host", "h0,h2"], "h0"), (["--hostfile", "hosts"], "h7"),
                          (["--rankfile", "ranks"], "h5")]:
        assert Job(cluster, *words, *TRANSFER, cwd=tmp_path).crossed(sender, "o0") > SIZE
    assert circuits_of(cluster) == [["h1", "h5"]]
    cluster.mpirun("-np", 2, *TRANSFER)
    assert circuits_of(cluster) == []


def test_the_users_placing_replaces_that_of_the_plan(up, tmp_path):
    cluster = up(LEAVES + "slots: 2", "--plan", "communication", "--traffic",
                 traffic_of(tmp_path, 0, 5))
    transfer = [*parameters(compress="off"), *scene("transfer", 0, 5, SIZE, 1)]
    for words, count in [(["--map-by", "node"], 6), (["--host", "h3,h5,h6"], 3)]:
        job = Job(cluster, "-np", 6, *words, *transfer)
        hosts = [rank["host"] for rank in job.ranks]
        assert len(set(hosts)) == count and job.crossed(hosts[0], "o0") > SIZE


def test_jobs_side_by_side_are_planned_together(up, tmp_path):
    cluster = up(LEAVES, "--traffic", traffic_of(tmp_path, 0, 3))
    commands = tmp_path / "commands"
    commands.write_text("")
    jobs = [cluster.background("submit", "-n", 4, *scene("streams", commands)) for _ in range(2)]
    try:
        both = [["h0", "h3"], ["h4", "h7"]]
        wait_until(lambda: circuits_of(cluster) == both, "each job has its circuit")
        cluster.kill_controller()
        wait_until(lambda: circuits_of(cluster) == both, "each job has its circuit again")
    finally:
        commands.write_text("stop")
        errors = [job.communicate(timeout=TIMEOUT)[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0], errors


def test_a_plan_file_for_other_hosts_is_not_ok(up, tmp_path):
    topology = topology_argument(LEAVES, tmp_path)
    plan = lambdabed("plan", topology, "--traffic", traffic_of(tmp_path, 0, 2), "--json").stdout
    (tmp_path / "plan.json").write_text(plan)
    cluster = up(topology, "--plan-file", tmp_path / "plan.json")
    assert "other hosts" not in cluster.mpirun("-np", 3, built("size.c")).stderr
    moved = cluster.mpirun("--strict", "--host", "h4,h5,h6", built("size.c"), status=123)
    assert "other hosts than the plan file" in moved.stderr
