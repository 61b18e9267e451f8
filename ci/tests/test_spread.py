"""`run --on slurm`, as an ordinary user of a real Slurm with four nodes."""

import json
import os
import re
import shlex
import time

import pytest

import harness
from mpi_programs import SOURCES

pytestmark = pytest.mark.long

NODES = ["n1", "n2", "n3", "n4"]
FREE = "cpu: {speed: unlimited}\n"
TREE = FREE + "tree: [{fanout: 2, rate: 100Mbit, delay: 10us}, {fanout: 4, rate: 100Mbit}]\n"
HYBRID = TREE + "optical: {rate: 1Gbit, setup: 1ms, "
PAIR = FREE + "tree: [{fanout: 2, rate: 100Mbit}]\n"
OURS = ["mpirun", "--mca", "btl_lambda_compress", "lz4"]
TCP = ["mpirun", "--mca", "btl", "self,vader,tcp"]
HALOS = ["lambdabed-multigrid", "--exchange-only", "--grid", 128, "--iterations", 2]
LARGE = ["lambdabed-collectives", "--collective", "alltoall", "--size", "2MiB", "--iterations", 1]
FAULTS = FREE + """shape: {kind: leaf-spine, leaves: 4, spines: 2, hosts: 2, rate: 100Mbit}
routing: ecmp
events:
  - {at: 10ms, link: h7-leaf3, rate: 30Mbit, loss: 1%, jitter: 20us, delay: 50us}
  - {at: 20ms, link: h0-leaf0, rate: 40Mbit}
  - {at: 30ms, traffic: {from: h6, to: h3, rate: 20Mbit, duration: 50ms}}
  - {at: 40ms, switch: spine0, state: down}
  - {at: 90ms, switch: spine0, state: up}
"""


@pytest.fixture(scope="module")
def slurm(start_slurm):
    processors = 4 * sorted(os.sched_getaffinity(0))
    return start_slurm(*(word for number in processors[:4] for word in ("--node", number)))


class Runs:
    """In a folder of their own. `nodes` is 0 for a run on the login node."""

    def __init__(self, slurm, name):
        self.slurm = slurm
        self.folder = slurm.new_folder(name)

    def words(self, topology, nodes, *words):
        (self.folder / "t.yaml").write_text(topology)
        place = ["--on", "slurm", f"--sbatch=--nodes={nodes}"] if nodes else []
        return ["lambdabed", "run", "t.yaml", *place, *words]

    def run(self, *words, variables=(), **options):
        return self.slurm.user(*variables, *self.words(*words), cwd=self.folder, **options)

    def report(self, topology, nodes, *words, **options):
        self.run(topology, nodes, "--strict", "--report", "r.json", *words, **options)
        return json.loads((self.folder / "r.json").read_text())

    def shell(self, nodes, line, **options):
        return self.run(PAIR, nodes, "--", "sh", "-c", line, **options)

    def start_waiting(self):
        """Its job is under way once the file `began` is there."""
        return self.slurm.background(
            *self.words(TREE, 3, "--report", "r.json", "--", "mpirun", "sh", "-c",
                        "touch began; exec sleep 1000"), cwd=self.folder)

    def await_job(self):
        harness.wait_until((self.folder / "began").exists, "the job has begun", 60)

    def assert_nothing_is_left(self, nodes=NODES):
        def left(node):
            return self.slurm.node(node, "run", "sh", "-c",
                                   "pgrep -l -u user; find /tmp -mindepth 2 ! -name .lock").stdout

        harness.wait_until(lambda: not any(map(left, nodes)), "the nodes are empty", 15)
        assert not list(self.folder.glob(".*"))


@pytest.fixture
def runs(slurm):
    yield Runs(slurm, harness.unique_name())
    slurm.user("scancel", "--user=user")  # after a failure


def measured(report):
    """All that has to be the same on any number of machines."""
    return {"jobs": [{**job, "began": None} for job in report["jobs"]],
            "links": [link for link in report["links"] if link["kind"] != "management"],
            "events": report["events"],
            "circuits": [span["hosts"] for span in report["circuit_spans"]]}


def optical_bytes(report):
    return harness.bytes_by_kind(report["links"])["optical"]


def relayed_bytes(report):
    return sum(rank["relayed_bytes"] for rank in report["jobs"][0]["ranks"])


def drops(report):
    return sum(way["drops"] for link in report["links"] for way in link["directions"])


@pytest.mark.parametrize("topology, nodes, command, evidence", [
    (HYBRID + "circuits: 4}", 4, [*OURS, *HALOS], optical_bytes),
    (HYBRID + "connect: [[h0, h7], [h2, h5]]}", 4, [*OURS, *LARGE], relayed_bytes),
    (HYBRID + "circuits: 4}", 2, [*OURS, *LARGE], optical_bytes),
    (HYBRID + "attach: leaves, ports: 2}", 3, [*TCP, *HALOS], optical_bytes),
    (HYBRID + "schedule: {kind: round-robin, slice: 5ms}, forwarding: two-hop}", 2,
     [*OURS, *LARGE], optical_bytes),
    (FAULTS, 4, [*TCP, *HALOS], drops),
    (PAIR + "slots: 2", 2, [*OURS, "lambdabed-dsm-jacobi", "--side", 32, "--iterations", 2], bool),
], ids=["circuits", "relays", "collectives", "leaves", "rotor", "faults", "shared-memory"])
def test_a_job_is_the_same_to_the_nanosecond(runs, topology, nodes, command, evidence):
    alone, spread = (runs.report(topology, count, "--", *command) for count in (0, nodes))
    assert evidence(alone) and alone["jobs"][0]["seconds"] > 0
    assert measured(spread) == measured(alone)
    assert "machines" not in alone and len(spread["machines"]) == nodes


def test_there_is_one_report_one_profile_and_one_trace(runs):
    def outputs(nodes):
        report = runs.report(HYBRID + "circuits: 4}", nodes, "--trace", "t.json", "--profile",
                             "p.csv", "--", *OURS, *HALOS)
        events = json.loads((runs.folder / "t.json").read_text())["traceEvents"]
        calls = sorted((e["name"], e["dur"]) for e in events if e["name"].startswith("MPI_")
                       and e["name"] not in ("MPI_Init", "MPI_Init_thread", "MPI_Finalize"))
        return report, calls, (runs.folder / "p.csv").read_text()

    (alone, *files), (spread, *gathered) = outputs(0), outputs(4)
    assert gathered == files and len(files[0]) > 1000 and files[1].count("\n") > 8
    assert measured(spread) == measured(alone) and spread["jobs"][0]["critical_path"]
    assert sorted(machine["hosts"] for machine in spread["machines"]) == [
        ["h0", "h1"], ["h2", "h3"], ["h4", "h5"], ["h6", "h7"]]
    assert [machine["name"] for machine in spread["machines"]] == NODES
    assert all(link["bytes"] > 0 for link in spread["links"] if link["kind"] == "management")
    assert spread["provenance"]["command"][1:5] == ["run", "t.yaml", "--on", "slurm"]
    runs.slurm.user("lambdabed", "report", "r.json", cwd=runs.folder)
    runs.assert_nothing_is_left()


def test_the_plan_of_a_profile_places_ranks_on_any_machine(runs):
    topology = HYBRID + "circuits: 2}"
    runs.run(topology, 0, "--profile", "p.csv", "--", *OURS, *HALOS)
    alone, spread = (runs.report(topology, nodes, "--traffic", "p.csv", "--place", "--", *OURS,
                                 *HALOS) for nodes in (0, 2))
    assert measured(spread) == measured(alone) and optical_bytes(alone)


def test_commands_on_both_machines_have_their_streams_and_status(runs):
    done = runs.shell(2, """for host in h0 h1; do
            head -c 3000000 /dev/zero | lambdabed exec $host -- sh -c 'wc -c; echo no >&2; exit 7'
            echo $?
            lambdabed exec $host --timeout 500ms -- sleep 1000 </dev/null
            echo $?
        done
        mpirun -np 1 --host h1 cat; mpirun -np 1 --host h0 hostname; exit 9""",
                      input="typed\n", status=9)
    assert done.stdout.split() == 2 * ["3000000", "7", "124"] + ["typed", "h0"]
    assert done.stderr.count("no\n") == 2


@pytest.mark.parametrize("command, reader, status, message", [
    ("yes", "| head -n 1", 141, "verdict: failed"),
    ("echo lost", ">/dev/full", 125, "cannot write the command's output: No space left"),
    ("seq 500000", "| (sleep 2; cmp - <(seq 500000))", 0, "verdict: ok"),
])
def test_output_arrives_or_its_loss_ends_the_run(runs, command, reader, status, message):
    line = shlex.join(runs.words(PAIR, 2, "--report", "r.json", "--", *command.split()))
    done = runs.slurm.user("bash", "-o", "pipefail", "-c", f"{line} {reader}", cwd=runs.folder,
                           status=status)
    assert message in done.stderr and (runs.folder / "r.json").exists()


def test_the_terminal_is_read_only_in_the_foreground(runs):
    """The shell lets the first line wait so long that another reader would have it."""
    line = shlex.join(runs.words(PAIR, 2, "--", "sh", "-c", "touch began; cat >job"))
    (runs.folder / "session").write_text(
        f"set -m; {line} & until rm began; do sleep 0.1; done; sleep 1\n"
        "read -r -t 1 line; echo $line >shell; fg")
    runs.slurm.user("script", "--quiet", "--return", "--command", "bash session", "/dev/null",
                    input="first\nsecond\n\4", cwd=runs.folder)
    assert (runs.folder / "shell").read_text() == "first\n"
    assert (runs.folder / "job").read_text() == "second\n"


def test_traffic_between_hosts_on_the_management_network_is_noticed(runs):
    """Each machine has two of the hosts."""
    done = runs.run(TREE, 4, "--", "sh", "-c",
                    "lambdabed exec h6 -- ping -c 1 10.1.0.8 && lambdabed exec h2 -- ping -c 1 "
                    "10.1.0.4 && lambdabed exec h4 -- ping -c 1 10.1.0.6")
    assert "verdict: degraded" in done.stderr and " 6 packets" in done.stderr


@pytest.fixture
def slow_n2(runs):
    harness.call("gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", SOURCES / "slow_core.c", "-o",
                 runs.folder / "slow.so")
    return f"LD_PRELOAD={runs.slurm.path_inside(runs.folder)}/slow.so"


def test_a_machine_that_is_slow_for_a_moment_is_not_evened_out(runs, slow_n2):
    """The readings last for more than two timings."""
    report = runs.report(PAIR, 2, "--", "true", variables=[slow_n2, "SLOW_READINGS=200"])
    assert [machine["speed"] for machine in report["machines"]] == [1, 1]


def test_a_slower_machine_is_evened_out(runs, slow_n2):
    """The nodes are in fact equal, so the same work costs less where the cores seem slow."""
    report = runs.report(
        "tree: [{fanout: 6, rate: 10Gbit}]", 2, "--", *OURS, harness.PYTHON, "-c",
        "from mpi4py import MPI; sum(range(5_000_000)); MPI.COMM_WORLD.Barrier()",
        variables=[slow_n2])
    lead, worker = report["machines"]
    assert 0.1 < worker["speed"] < 0.5 and len(worker["hosts"]) < len(lead["hosts"])
    seconds = {rank["host"]: rank["compute_seconds"] for rank in report["jobs"][0]["ranks"]}
    ratio = min(map(seconds.get, worker["hosts"])) / min(map(seconds.get, lead["hosts"]))
    assert 0.5 < ratio / worker["speed"] < 2


def test_the_machines_of_a_job_are_used_and_python_can_ask(runs):
    script = """import lambdabed
network = lambdabed.Topology(tree=[{"fanout": 3, "rate": "1Gbit"}])
for options in {"sbatch": ["--nodes=2"]}, {}:
    try:
        done = lambdabed.run(network, ["mpirun", "true"], on="slurm", **options)
        print(len(done.report.machines))
    except lambdabed.CommandError as error:
        print("inside" in str(error))"""
    python = ["env", "PYTHONPATH=/opt/lambdabed/lib/python3/dist-packages", harness.PYTHON, "-c",
              script]
    runs.slurm.user("sbatch", "--wait", "--nodes=3", "--output=out", "--wrap",
                    shlex.join(python), cwd=runs.folder)
    assert (runs.folder / "out").read_text().split() == ["True", "3"]
    runs.assert_nothing_is_left()


def test_a_site_may_need_a_variable_to_find_its_configuration(runs):
    """This scontrol fails without it, as where there is no file in the usual place."""
    scontrol = runs.folder / "scontrol"
    scontrol.write_text('#!/bin/sh\n: "${SLURM_CONF?}"\nexec /usr/bin/scontrol "$@"\n')
    scontrol.chmod(0o755)
    done = runs.shell(2, "env", variables=[
        "SLURM_CONF=/etc/slurm/slurm.conf",
        f"PATH={runs.slurm.path_inside(runs.folder)}:/opt/lambdabed/bin:/usr/bin"])
    assert "PATH=" in done.stdout and "SLURM" not in done.stdout


def test_one_node_runs_everything(runs):
    report = runs.report(PAIR + "awg: {}", 1, "--", "lambdabed", "submit", "-n", 2,
                         "lambdabed-pingpong", "--size", 8, "--iterations", 1)
    assert [machine["hosts"] for machine in report["machines"]] == [["h0", "h1"]]


def test_a_list_of_nodes_says_how_many_there_are(runs):
    ring = [PAIR + "awg: {}", 0, "--on", "slurm"]
    report = runs.report(*ring, "--sbatch=--nodelist=n3", "--", "true")
    assert [machine["name"] for machine in report["machines"]] == ["n3"]
    done = runs.run(*ring, "--sbatch=--nodelist=n[2-3]", "--", "true", status=125)
    assert "the AWG ring of t cannot be spread" in done.stderr


def test_what_cannot_be_spread_is_refused_by_name(runs):
    harness.call("mpicc.mpich", SOURCES / "size.c", "-o", runs.folder / "mpich")
    lines = {"lambdabed submit -n 2 true": "the scheduler",
             "mpirun ./mpich": "a job of MPICH cannot be spread",
             "lambdabed shell": "Mininet's prompt cannot be spread",
             "lambdabed check": "`check` cannot be spread",
             "lambdabed mpirun --trace t.json true": "give --trace to `run`",
             "lambdabed mpirun --profile p.csv true": "give --profile to `run`",
             "lambdabed exec h0 -- lambdabed status && lambdabed exec h1 -- lambdabed status":
             "give the command on the head node, which is on n1"}
    done = runs.shell(2, "".join(f"({line}) 2>&1 && exit; echo ---; " for line in lines))
    for message, output in zip(lines.values(), done.stdout.split("---")[:-1], strict=True):
        assert message in output


@pytest.mark.parametrize("topology, nodes, words, message", [
    (PAIR + "awg: {}", 2, [], "the AWG ring of t cannot be spread"),
    (PAIR, 3, [], "2 hosts for 3 machines"),
    ("shape: {kind: torus, sides: [4], rate: 1Gbit}", 2, [], "hosts that forward packets cannot"),
    (PAIR, 2, ["--plan", "bset"], "--plan"),
    (PAIR, 2, ["--traffic", "/dev/stdin"], "/dev/stdin exists only on this machine"),
    (PAIR, 2, ["--sbatch=--ntasks=8"], "lambdabed decides --ntasks itself"),
    (PAIR, 2, ["--sbatch=--partition=none"], "srun has ended with status 1"),
    (PAIR, 2, ["--report", "/tmp/r.json"], "the node n1 does not share the folder /tmp"),
    (PAIR + "optical: {rate: 1Gbit}", 2, ["--traffic", "none.csv"], "none.csv"),
])
def test_bad_input_is_refused_and_leaves_nothing(runs, topology, nodes, words, message):
    assert message in runs.run(topology, nodes, *words, "--", "touch", "ran", status=125).stderr
    assert not (runs.folder / "ran").exists()
    runs.assert_nothing_is_left()


def test_a_folder_that_the_nodes_do_not_share_is_refused(slurm):
    done = slurm.user("--chdir=/var/tmp", "lambdabed", "run", "star-2", "--on", "slurm", "--",
                      "true", status=125)
    assert "does not share the folder /var/tmp" in done.stderr


def test_a_state_that_the_nodes_would_share_is_refused(runs):
    done = runs.shell(2, "true", variables=["LAMBDABED_TMPDIR=/home/user"], status=125)
    assert "each needs a state of its own" in done.stderr
    runs.shell(2, "mpirun true", variables=["LAMBDABED_TMPDIR=/var/tmp"])


def test_a_stranger_without_the_secret_is_turned_away(runs):
    """A job holds the nodes, so that the command waits with its port open."""
    holder = runs.slurm.user("sbatch", "--parsable", "--nodes=4", "--output=/dev/null", "--wrap",
                             "sleep 100").stdout.strip()
    with runs.slurm.background(*runs.words(PAIR, 2, "--", "mpirun", "hostname"),
                               cwd=runs.folder) as command:
        port = harness.wait_until(
            lambda: re.findall(r"--slurm-machine (\d+)",
                               runs.slurm.root("pgrep", "-af", "srun", status=None).stdout),
            "srun is there")[0]
        stranger = runs.slurm.user(
            "SLURM_JOB_ID=999999", "SLURM_STEP_ID=0", "SLURM_LAUNCH_NODE_IPADDR=127.0.0.1",
            "SLURMD_NODENAME=login", "SLURM_CPUS_ON_NODE=1000", "SLURM_STEP_NUM_TASKS=1",
            "LAMBDABED_SECRET=guess", "lambdabed", "--slurm-machine", port, status=1)
        assert "does not know the run's secret" in stranger.stderr
        runs.slurm.user("scancel", holder)
        output, errors = command.communicate()
    assert command.returncode == 0 and sorted(output.split()) == ["h0", "h1"], errors


@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_a_signal_ends_the_run_everywhere(runs, signal):
    with runs.start_waiting() as command:
        runs.await_job()
        command.signal(signal)
        command.wait()
    assert command.returncode != 0
    assert (runs.folder / "r.json").exists() == (signal == "INT")
    runs.assert_nothing_is_left()
    harness.wait_until(lambda: runs.slurm.queue() == [], "the job has gone")


def test_no_machine_is_blamed_when_slurm_ends_the_job(runs):
    with runs.start_waiting() as command:
        runs.await_job()
        runs.slurm.user("scancel", "--user=user")
        errors = command.communicate()[1]
    assert command.returncode == 125 and "when a job is cancelled" in errors.splitlines()[-1]
    runs.assert_nothing_is_left()
    harness.wait_until(lambda: runs.slurm.queue() == [], "the job has gone")


@pytest.mark.parametrize("node, fault", [("n2", "kill"), ("n1", "kill"), ("n3", "crash"),
                                         ("n1", "crash")])
def test_a_lost_machine_ends_the_run_within_seconds_and_is_named(runs, node, fault):
    with runs.start_waiting() as command:
        runs.await_job()
        if fault == "crash":
            runs.slurm.node(node, "crash")
        else:
            runs.slurm.node(node, "run", "sh", "-c", "kill -s KILL $(pgrep -o -u user lambdabed)")
        began = time.monotonic()
        errors = command.communicate()[1]
    try:
        assert time.monotonic() - began < 30
        assert command.returncode == 125 and f"the machine {node} is lost" in errors
        runs.assert_nothing_is_left(set(NODES) - {node} if fault == "crash" else NODES)
    finally:
        if fault == "crash":
            runs.slurm.node(node, "boot")
        harness.wait_until(lambda: runs.slurm.queue() == [], "the job has gone", 90)


def test_a_machine_that_is_lost_while_it_is_asked_for_the_report_is_named(runs):
    """Its init is stopped, so the question stays open."""
    words = runs.words(PAIR, 2, "--", "sh", "-c", "touch began; until rm go; do sleep 0.1; done")
    with runs.slurm.background(*words, cwd=runs.folder) as command:
        runs.await_job()
        runs.slurm.node("n2", "run", "sh", "-c", "kill -s STOP $(pgrep -u user lambdabed-init)")
        (runs.folder / "go").touch()
        harness.wait_until(
            lambda: runs.slurm.node(
                "n2", "run", "sh", "-c",
                "grep ':0400 .* 01 ' /proc/$(pgrep -o -u user lambdabed-init)/net/tcp",
                status=None).stdout, "the lead has connected")
        runs.slurm.node("n2", "crash")
        errors = command.communicate()[1]
    try:
        assert command.returncode == 125 and "the machine n2 is lost" in errors
        runs.assert_nothing_is_left(["n1"])
    finally:
        runs.slurm.node("n2", "boot")
        harness.wait_until(lambda: runs.slurm.queue() == [], "the job has gone", 90)
