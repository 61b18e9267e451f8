"""`compare --on slurm`, and clusters inside jobs, as an ordinary user of a real Slurm."""

import csv
import json
import os
import re

import pytest

import harness

pytestmark = pytest.mark.long

PROCESSORS = sorted(os.sched_getaffinity(0))[:2]
EXACT = ["cpu.speed=unlimited", "btl_lambda_compress=off"]
PRINTED = ["--pattern", "^got (.*)", "--better", "lower", "--output", "c"]
# A run says in the home that it has begun, and stays there while it is told to. Its value is N
# times the slowness of its node.
HELD = """echo >>$MARKS/began$N; while test -e $MARKS/hold$N; do sleep 0.1; done
    test ! -e $MARKS/fail$N || { echo it broke >&2; exit 7; }
    echo got $((N * $(cat /var/tmp/slowness)))"""
SLOWNESS = {"n1": 1, "n2": 10}


@pytest.fixture(scope="module")
def slurm(start_slurm):
    cluster = start_slurm("--set", "MaxArraySize=3",
                          "--set", "PartitionName=short Nodes=ALL MaxTime=1")
    for node in SLOWNESS:
        set_slowness(cluster, node)
    return cluster


def set_slowness(slurm, node):
    slurm.node(node, "run", "sh", "-c", f"echo {SLOWNESS[node]} >/var/tmp/slowness")


class Comparison:
    """Of HELD, in a folder of its own. With free computation, each run is a task."""

    def __init__(self, slurm, name):
        self.slurm = slurm
        self.folder = slurm.new_folder(name)
        self.marks = slurm.new_folder(f"{name}-marks")

    def words(self, *words):
        return [f"MARKS={self.slurm.path_inside(self.marks)}", "OMPI_MCA_btl=self,tcp",
                "lambdabed", "compare", "star-2", *words, *PRINTED, "--on", "slurm",
                "--", "sh", "-ec", HELD]

    def run(self, *words, **options):
        return self.slurm.user(*self.words(*words), cwd=self.folder, **options)

    def start(self, *words):
        return self.slurm.background(*self.words(*words), cwd=self.folder)

    def starts_of(self, value):
        path = self.marks / f"began{value}"
        return len(path.read_text()) if path.exists() else 0

    def await_start(self, value, times=1):
        harness.wait_until(lambda: self.starts_of(value) >= times, f"N={value} has begun", 60)

    def results(self):
        path = self.folder / "c.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def runs(self):
        return [(run["value"] / SLOWNESS[run["machine"]]) for run in self.results()["runs"]]

    def assert_nothing_is_left(self, *folders):
        assert self.slurm.queue() == []
        assert sorted(os.listdir(self.folder / "c.runs")) == list(folders)
        for node in SLOWNESS:
            left = self.slurm.node(node, "run", "sh", "-c",
                                   "pgrep -l -u user; find /tmp -mindepth 2 ! -name .lock")
            assert left.stdout == ""


@pytest.fixture
def comparison(slurm, request):
    yield Comparison(slurm, request.node.name)
    slurm.user("scancel", "--user=user")  # after a failure


def test_the_table_and_the_files_are_those_of_a_local_comparison(slurm):
    """The four tasks need two arrays. The folder's name would trip a shell and sbatch."""
    folder = slurm.new_folder("it's \"50%j\" $HOME \\ `x`")
    (folder / "t.yaml").write_text("tree: [{fanout: 2, rate: 100Mbit, loss: 2%}]")
    words = ["lambdabed", "compare", "t.yaml", "seed=1,2", *EXACT, "--repeats", 2]
    command = ["--", "sh", "-ec", 'env >variables; echo "$0" >text; mpirun "$@"', "a 'b' %j $c",
               "lambdabed-pingpong", "--size", "64KiB", "--iterations", 2]
    here = slurm.user(*words, "--output", "here", "--jobs", 2, *command, cwd=folder)
    there = slurm.user("SBATCH_EXPORT=NONE", "SQUEUE_PARTITION=urgent", *words, "--output",
                       "50%A there", "--on", "slurm", "--sbatch", "--comment=it's 50%", *command,
                       cwd=folder)
    assert there.stdout == here.stdout and "2 of 2 ok" in there.stdout
    assert re.findall(r"has (\d) task", there.stderr) == ["3", "1"]

    def files(stem):
        runs = folder / f"{stem}.runs"
        rows = list(csv.DictReader((folder / f"{stem}.csv").open()))
        assert all((folder / row.pop("report")).exists() for row in rows)
        return ({row.pop("machine") for row in rows}, rows, (folder / f"{stem}.svg").read_text(),
                sorted(path.relative_to(runs) for path in runs.rglob("*")))

    (login, *local), (nodes, *remote) = files("here"), files("50%A there")
    assert remote == local and (login, nodes) == ({"login"}, {"n1", "n2"})
    kept = folder / "50%A there.runs/004/files"
    assert (kept / "text").read_text() == "a 'b' %j $c\n"
    assert not re.search(r"(?m)^(SLURM|SBATCH)", (kept / "variables").read_text())


def test_a_round_keeps_to_one_node_also_when_that_is_lost(slurm, comparison):
    (comparison.marks / "hold2").touch()
    with comparison.start("env.N=1,2", "--repeats", 1) as process:
        comparison.await_start(2)
        lost = slurm.queue()[0].split()[1]
        slurm.node(lost, "crash")
        try:
            (comparison.marks / "hold2").unlink()
            # Slurm would take minutes to find out by itself.
            slurm.root("scontrol", "update", f"NodeName={lost}", "State=DOWN", "Reason=crashed")
            table, errors = process.communicate(timeout=harness.TIMEOUT)
        finally:
            slurm.node(lost, "boot")
            set_slowness(slurm, lost)
    assert process.returncode == 0 and re.search("round 1 is lost, as job .* NODE_FAIL", errors)
    assert {run["machine"] for run in comparison.results()["runs"]} == SLOWNESS.keys() - {lost}
    assert "0.50x" in table and comparison.starts_of(1) == 2

    table = comparison.run("env.N=1,2", "--repeats", 3).stdout
    assert {run["machine"] for run in comparison.results()["runs"]} == SLOWNESS.keys()
    assert "0.50x" in table and "several machines" in table and comparison.starts_of(1) == 4


def test_a_task_that_is_pre_empted_or_killed_is_run_again_but_not_for_ever(slurm, comparison):
    (comparison.marks / "hold1").touch()
    with comparison.start("env.N=1", "--repeats", 1) as process:
        comparison.await_start(1)
        slurm.user("srun", "--partition=urgent", "--nodes=2", "true")
        comparison.await_start(1, 2)
        slurm.user("scancel", "--signal=KILL", "--full", slurm.queue()[0].split()[0])
        for times in 3, 4:
            comparison.await_start(1, times)
            slurm.user("scancel", slurm.queue()[0].split()[0])
        errors = process.communicate(timeout=harness.TIMEOUT)[1]
    assert process.returncode == 1 and "as PREEMPTED; it will be made again" in errors
    assert "run 1 was lost 4 times" in errors and os.listdir(comparison.folder) == []


def test_ctrl_c_cancels_the_array_and_keeps_even_a_run_that_ended_out_of_turn(comparison):
    words = ["env.N=1,2,3", "--repeats", 1, "cpu.speed=unlimited"]
    for value in 1, 3:
        (comparison.marks / f"hold{value}").touch()
    with comparison.start(*words) as process:
        comparison.await_start(1)
        comparison.await_start(3)
        process.signal("INT")
        assert "the jobs are cancelled" in process.communicate(timeout=harness.TIMEOUT)[1]
    comparison.assert_nothing_is_left("002")

    for path in comparison.marks.glob("hold?"):
        path.unlink()
    assert "going on after the 1 runs" in comparison.run(*words).stderr
    assert comparison.runs() == [1, 2, 3] and comparison.starts_of(2) == 1
    comparison.assert_nothing_is_left("001", "002", "003")


def test_the_jobs_of_a_killed_compare_add_nothing_to_the_next(slurm, comparison):
    words = ["env.N=1,2", "--repeats", 1, "cpu.speed=unlimited", "--jobs", 1]
    for value in 1, 2:
        (comparison.marks / f"hold{value}").touch()
    with comparison.start(*words) as process:
        comparison.await_start(1)
        assert "another `compare` is making these runs" in comparison.run(*words, status=2).stderr
        assert [len(task.split()) for task in sorted(slurm.queue())] == [2, 1]  # One has no node.
        process.signal("KILL")
        process.wait(harness.TIMEOUT)
    (comparison.marks / "hold1").unlink()
    comparison.await_start(2)

    done = comparison.run("env.N=3", *words[1:])
    assert "which an earlier `compare` has left" in done.stderr and comparison.runs() == [3]
    comparison.assert_nothing_is_left("001")


def test_a_command_that_fails_stops_the_comparison_after_the_runs_before_it(comparison):
    for name in "hold1", "fail2", "hold3":
        (comparison.marks / name).touch()
    with comparison.start("env.N=1,2,3", "--repeats", 1, "cpu.speed=unlimited") as process:
        next(line for line in process.stderr if "run 2 stops the comparison" in line)
        (comparison.marks / "hold1").unlink()
        errors = process.stderr.read()
        assert process.wait(harness.TIMEOUT) == 1
    assert "  | it broke" in errors
    assert "(the earlier runs are kept): the run ended with status 7" in errors
    assert comparison.runs() == [1] and comparison.starts_of(2) == 1
    comparison.assert_nothing_is_left("001", "002-unfinished")


def test_an_input_that_differs_on_a_node_is_not_mixed_in(slurm, comparison):
    slurm.root("sh", "-c", "echo 5 >/var/tmp/slowness")
    try:
        errors = comparison.run("env.N=1", "--repeats", 1, status=2).stderr
    finally:
        slurm.root("rm", "/var/tmp/slowness")
    assert "/var/tmp/slowness was not the same on n" in errors and not comparison.results()


@pytest.mark.parametrize("before, options, message", [
    ("PATH=/opt/lambdabed/bin", "", "Slurm's scontrol is not on the PATH; work on a login node"),
    ("SBATCH_PARTITION=none", "", "sbatch has failed:\n    sbatch: error: invalid partition"),
    ("", "--sbatch --partition=short --sbatch --time=2", "never start job .* PartitionTimeLimit"),
    ("mkdir /tmp/w; cd /tmp/w;", "--output ~/c", "cannot reach the current folder /tmp/w; work"),
    ("", "--output /var/tmp/c", "cannot reach the folder /var/tmp/c.runs/"),
    ("cp -r /opt/lambdabed /tmp; PATH=/tmp/lambdabed/bin:$PATH", "",
     "cannot reach the command /tmp/lambdabed/bin/lambdabed; install"),
])
def test_what_slurm_cannot_do_is_named(slurm, before, options, message):
    assert_refused(slurm, before, options, message)


def test_a_task_that_no_node_can_hold_is_named(slurm):
    """Slurm 22.05 queues this job, and 24.11 refuses it."""
    is_queued = " 22." in slurm.user("sbatch", "--version").stdout
    assert_refused(slurm, "", "--sbatch --cpus-per-task=64",
                   "Slurm will never start job .* PartitionConfig" if is_queued
                   else "sbatch: .* CPU count")


def assert_refused(slurm, before, options, message):
    folder = slurm.new_folder(harness.unique_name())
    line = f"{before} lambdabed compare star-2 mtu=1500 --repeats 1 --on slurm {options} -- true"
    assert re.search(message, slurm.user("sh", "-c", line, cwd=folder, status=1).stderr)
    assert os.listdir(folder) == [] and slurm.queue() == []


def test_a_node_without_a_tun_device_is_named(slurm, comparison):
    slurm.node("n2", "run", "mount", "-t", "tmpfs", "none", "/dev/net")
    try:
        errors = comparison.run("env.N=1", "--sbatch", "--nodelist=n2", status=1).stderr
    finally:
        slurm.node("n2", "run", "umount", "/dev/net")
    assert "on the node n2" in errors and "cannot open /dev/net/tun" in errors
    assert "--exclude=n2" in errors and slurm.queue() == []


def test_a_node_that_forbids_user_namespaces_is_named(slurm, comparison):
    """The settings that forbid them belong to the machine, but a mount over the root does too."""
    slurm.node("n2", "run", "mount", "--rbind", "/", "/")
    try:
        errors = comparison.run("env.N=1", "--sbatch", "--nodelist=n2", status=1).stderr
    finally:
        slurm.node("n2", "run", "umount", "--lazy", "/")
    assert "on the node n2" in errors and "cannot create a user namespace" in errors


@pytest.mark.parametrize("words, message", [
    (["--on", "pbs"], "--on: 'pbs' is unknown; write --on slurm"),
    (["--sbatch", "--time=5"], "add --on slurm"),
    (["--on", "slurm", "--sbatch", "-p short"], "'-p short' is not one long option"),
    (["--on", "slurm", "--sbatch=--array=1-9"], "lambdabed decides --array itself"),
    (["--on", "slurm", "--sbatch=--arr=1-9"], "--arr can be short for --array"),
    (["--on", "slurm", "--sbatch=--test"], "--test can be short for --test-only"),
    (["--on", "slurm", "--sbatch=--export-f=env"], "--export-f can be short for --export-file"),
    (["--on", "slurm", "--sbatch=--ntasks-per-core=1", "--sbatch=--part=short", "--sbatch=--wr=id"],
     "--wr can be short for --wrap"),
])
def test_bad_options_are_refused(lambdabed, tmp_path, words, message):
    assert message in lambdabed("compare", "gang", *words, cwd=tmp_path, status=2).stderr


@pytest.mark.skipif(len(PROCESSORS) < 2, reason="it needs a node with two processors")
def test_tasks_on_one_node_keep_to_a_processor_each_and_python_starts_them(start_slurm):
    slurm = start_slurm("--node", ",".join(map(str, PROCESSORS)))
    folder = slurm.new_folder("work")
    script = """import lambdabed
line = '''touch ../$N; until test -e ../1 -a -e ../2; do sleep 0.1; done
    sed -n 's/^Cpus_allowed_list:./got /p' /proc/1/status'''
results = lambdabed.compare(
    "star-2", ["sh", "-c", line],
    {"env.N": [1, 2], "cpu.speed": ["unlimited"], "btl": ["self,tcp"]},
    output="c", repeats=1, pattern="^got ([0-9]*)$", better="lower", on="slurm",
    sbatch=["--cpus-per-task=1", "--time=5"])
print(*sorted(f"{run.machine}:{run.value:.0f}" for run in results.runs))"""
    done = slurm.user("PYTHONPATH=/opt/lambdabed/lib/python3/dist-packages", harness.PYTHON, "-c",
                      script, cwd=folder)
    assert done.stdout.split() == sorted(f"n1:{processor}" for processor in PROCESSORS)


@pytest.mark.parametrize("starter", [["srun", "sh", "-ec"],
                                     ["sbatch", "--wait", "--output=/dev/null", "--wrap"]])
def test_clusters_work_inside_a_job_under_both_mpis(slurm, starter):
    """Slurm 23.11 and later set the variables that are given here."""
    folder = slurm.new_folder(starter[0])
    (folder / "where.c").write_text(r"""#include <mpi.h>
        #include <stdio.h>
        int main(void) {
            char name[MPI_MAX_PROCESSOR_NAME];
            int size, length;
            MPI_Init(NULL, NULL);
            MPI_Comm_size(MPI_COMM_WORLD, &size);
            MPI_Get_processor_name(name, &length);
            printf("%s/%d\n", name, size);
            return MPI_Finalize();
        }""")
    for mpi in "openmpi", "mpich":
        harness.call(f"mpicc.{mpi}", "where.c", "-o", mpi, cwd=folder)
    slurm.user("HYDRA_BOOTSTRAP=slurm", "OMPI_MCA_plm_slurm_args=--external-launcher", *starter,
               """exec >out; lambdabed run star-2 --strict -- mpirun ./openmpi &&
               lambdabed up star-2 >&2 && lambdabed mpirun --strict ./mpich &&
               lambdabed down >&2""",
               cwd=folder)
    assert sorted((folder / "out").read_text().split()) == ["h0/2", "h0/2", "h1/2", "h1/2"]


def test_ranks_do_not_ask_the_nodes_munge(slurm):
    """It keeps real time, and refuses some of several hundred ranks that start at once."""
    done = slurm.user("srun", "lambdabed", "run", "star-2", "--", "mpirun", "printenv",
                      "PMIX_SECURITY_MODE")
    assert done.stdout.split() == ["native", "native"]
