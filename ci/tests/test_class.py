"""`up --group`: members of a class run jobs as themselves, and cannot reach each other's."""

import contextlib
import errno
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest

import harness
from harness import PYTHON, STRANGER, as_user, call, wait_until
from mpi_programs import SOURCES
from submitted import shared

OWNER, ANN, BOB, OUTSIDER, GROUP = range(STRANGER, STRANGER + 5)
LAB = """
cpu: {speed: unlimited}
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 2, connect: [[h0, h2]], threshold: 1KiB}
"""
SOLVER = ["-n", 4, "lambdabed-poisson", "--size", "XS", "--iterations", 5]
OWNERS_ONLY = "only its owner may"


class Lab:
    """A cluster of the owner's, from a copy of the installed tree that all users can read."""

    def __init__(self, folder, *options, topology=LAB):
        self.folder, self.name = folder, harness.unique_name()
        self.state = Path("/run/lambdabed", self.name)
        self.command = folder / "my prefix/bin/lambdabed"
        (folder / "lab.yaml").write_text(topology)
        call(self.command, "up", folder / "lab.yaml", "--name", self.name, *options,
             env={"SUDO_UID": str(OWNER), "SUDO_GID": str(OWNER)})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.verb(0, "down")

    def words(self, user, verb, *words):
        return [*become(user), self.command, verb, "--name", self.name, *words]

    def home(self, user):
        return self.folder / str(user)

    def verb(self, user, *words, **options):
        home = self.home(user)
        return call(*self.words(user, *words), cwd=home, env={"HOME": str(home)}, **options)

    def start(self, user, *words, env=None):
        """Returns the Popen, with all three streams on pipes."""
        home = self.home(user)
        return subprocess.Popen(
            harness.words_of(*self.words(user, *words)), cwd=home, text=True,
            env=harness.environment({"HOME": str(home), **(env or {})}),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def jobs(self, user):
        listed = json.loads(self.verb(user, "jobs", "--json").stdout)["jobs"]
        return {job["id"]: job for job in listed}

    def report(self, user, *words, **options):
        self.verb(user, "submit", "--report", "r.json", *words, **options)
        return (self.home(user) / "r.json").read_text()

    def classmate(self, user, *words):
        """The lines that one rank of that program prints."""
        done = self.verb(user, "submit", "-n", 1, PYTHON, self.folder / "classmate.py", *words)
        return done.stdout.splitlines()

    @contextlib.contextmanager
    def serving(self, user, *words):
        with self.start(user, *words, PYTHON, self.folder / "classmate.py", "serve") as front:
            limit = threading.Timer(2 * harness.TIMEOUT, front.kill)  # It ends a wait for a line.
            limit.start()
            try:
                yield front
            finally:
                limit.cancel()
                front.terminate()


class Resting:
    """An MPI job that sleeps, with CANARY in its command line, environment and shared memory."""

    def __init__(self, lab, user):
        script = 'echo CANARY >/dev/shm/note; exec "$0" rest 1 CANARY'
        log = lab.state / f"members/{user}/ledger"
        known = log.read_text().count('"started"') if log.exists() else 0
        self.mark = harness.unique_name()
        self.front = lab.start(user, "submit", "-n", 4, "sh", "-c", script, lab.folder / "shared",
                               env={"CANARY": self.mark})
        wait_until(lambda: log.exists() and log.read_text().count('"started"') == known + 4,
                   "its ranks have left MPI_Init")
        self.id = max(lab.jobs(user))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.front.kill()
        self.front.communicate()
        wait_until(lambda: not self.processes(), "it is gone")

    def processes(self):
        return harness.processes_with(f"CANARY={self.mark}")


def become(user):
    if user == 0:
        return []
    return as_user(user, GROUP) if user in (ANN, BOB) else as_user(user)


@pytest.fixture(scope="module")
def folder(lambdabed, real_root):
    with tempfile.TemporaryDirectory() as name:
        path = Path(name)
        path.chmod(0o755)
        harness.copy_of_stage(path)
        shutil.copy(shared(), path)
        shutil.copy(SOURCES / "classmate.py", path)
        for user in 0, OWNER, ANN, BOB, OUTSIDER:
            (path / str(user)).mkdir(0o700)
            os.chown(path / str(user), user, user)
        yield path


@pytest.fixture(scope="module")
def lab(folder):
    with Lab(folder, "--group", GROUP) as cluster:
        yield cluster


@pytest.fixture(scope="class")
def anns(lab):
    with Resting(lab, ANN) as job:
        yield job
        assert job.front.poll() is None and lab.jobs(ANN)[job.id]["state"] == "running"


class TestBesideAnothersJob:
    """Ann's job lasts through all of these."""

    def test_a_job_runs_as_its_submitter_and_sees_no_other(self, lab, anns):
        script = ("id -u; id -G; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ /dev/shm/note "
                  f"2>/dev/null | grep -ac 'CANAR[Y]'; stat -c %u {lab.state}/ledger; "
                  "echo mine >/dev/shm/note; cat /dev/shm/note; touch made; "
                  f"find {lab.state}/private/sessions -user {ANN}")
        done = lab.verb(BOB, "submit", "-n", 1, "sh", "-c", script)
        assert done.stdout.splitlines() == [str(BOB), f"{BOB} {GROUP}", "0", str(BOB), "mine"]
        assert (lab.home(BOB) / "made").stat().st_uid == BOB

    def test_only_its_submitter_the_owner_and_root_see_a_command(self, lab, anns):
        for user in ANN, OWNER, 0:
            assert lab.jobs(user)[anns.id]["command"].endswith("shared")
        listed = lab.jobs(BOB)[anns.id]
        assert (listed["user"], listed["command"], listed["ranks"]) == (ANN, None, 4)
        assert re.search(rf"(?m)^ *{anns.id}  {ANN} +running +4  h0-h3 .*\d  -$",
                         lab.verb(BOB, "jobs").stdout)

    def test_nobody_else_can_cancel_or_debug_it(self, lab, anns):
        assert f"belongs to user {ANN}" in lab.verb(BOB, "cancel", anns.id, status=1).stderr
        stacks = ["debug", "--batch", "-ex", "stacks", anns.id]
        assert "is not yours" in lab.verb(BOB, *stacks, status=125).stderr
        assert f"belongs to user {ANN}" in lab.verb(OWNER, *stacks, status=125).stderr
        assert "rest_after_laps" in lab.verb(ANN, *stacks).stdout

    @pytest.mark.long
    def test_root_can_debug_it(self, lab, anns):
        assert "rest_after_laps" in lab.verb(0, "debug", "--batch", "-ex", "stacks", anns.id).stdout

    def test_a_report_has_only_its_users_jobs(self, lab, anns):
        text = lab.report(BOB, *SOLVER)
        report = json.loads(text)
        (job,) = report["schedule"]["jobs"]
        assert "CANARY" not in text and job["user"] == BOB
        assert {turn["job"] for turn in report["schedule"]["turns"]} == {job["id"]}
        assert [each["id"] for each in report["jobs"]] == [job["id"]]
        assert report["fidelity"]["verdict"] == "ok"
        assert "CANARY" in lab.report(OWNER, "-n", 1, "true")

    def test_the_state_folder_gives_a_member_nothing_of_anothers(self, lab, anns):
        lab.jobs(BOB)
        paths = [path for path in lab.state.rglob("*") if not path.is_symlink()]
        assert lab.state / "gang/jobs" in paths and lab.state / f"members/{ANN}/ledger" in paths

        def allowed(user, test):
            script = f'for f; do test {test} "$f" && echo "$f"; done; true'
            found = call(*become(user), "sh", "-c", script, "-", *paths).stdout.splitlines()
            return {str(Path(path).relative_to(lab.state)) for path in found}

        sockets = {"init.sock", "clock.sock", "control.sock", "gang/head",
                   *(f"gang/h{host}" for host in range(4))}
        own = {f"members/{BOB}/ledger", f"members/{BOB}/launches"}
        assert allowed(BOB, "-w") == sockets | own
        readable = {name for name in allowed(BOB, "-r") if (lab.state / name).is_file()}
        assert {name for name in readable if "/" in name} == own
        assert not readable & {"ledger", "launches"}
        assert allowed(OUTSIDER, "-e") == set()
        assert {f"members/{ANN}/ledger", "logs/scheduler.log"} <= allowed(OWNER, "-r")

    def test_a_dashboard_is_only_for_whoever_has_its_address(self, lab, anns):
        with lab.start(OWNER, "dashboard", "--port", 0) as server:
            try:
                address = server.stdout.readline().strip()
                assert "CANARY" in urllib.request.urlopen(address + "data.json").read().decode()
                for path in "/", "/data.json", "/%64ata.json":
                    with pytest.raises(urllib.error.HTTPError):
                        urllib.request.urlopen("/".join(address.split("/")[:3]) + path)
            finally:
                server.kill()

    def test_a_rank_cannot_join_anothers_job(self, lab, anns):
        """The inner program asks its host's daemon for a place in Ann's job."""
        script = f"LAMBDABED_JOB={anns.id} setsid -w {lab.state}/lambdabed-rank touch joined; true"
        lab.verb(BOB, "submit", "-n", 1, "sh", "-c", script)
        assert not (lab.home(BOB) / "joined").exists()
        assert "could not join" in (lab.state / "logs/h0-gang.log").read_text()

    def test_a_job_cannot_leave_its_partition(self, lab, anns):
        done = lab.verb(BOB, "submit", "-n", 1, lab.state / "lambdabed-agent", "h3", "true",
                        status=125)
        assert "only the hosts of its partition" in done.stderr

    @pytest.mark.long
    def test_a_process_that_leaves_its_group_keeps_to_its_time_slices(self, lab, anns):
        done = lab.verb(BOB, "submit", "-n", 1, "sh", "-c", 'setsid -w "$@"; true', "-", PYTHON,
                        lab.folder / "classmate.py", "watch_for_pause")
        assert json.loads(done.stdout) == {"paused": True}

    def test_a_job_leaves_nothing_behind(self, lab, anns):
        script = ("setsid sh -c 'touch left; STRAY=$0 exec sleep 1000' $0 <&- >&- 2>&- & "
                  "until test -e left; do sleep .01; done; sleep .01")
        lab.verb(BOB, "submit", "-n", 1, "sh", "-c", script, lab.name)
        wait_until(lambda: not harness.processes_with(f"STRAY={lab.name}"), "the stray is killed")

    @pytest.mark.parametrize("script", ["kill -SEGV $$", "kill -KILL -1", "kill -KILL $PPID"])
    def test_a_job_that_goes_wrong_ends_alone(self, lab, anns, script):
        assert lab.verb(BOB, "submit", "-n", 1, "sh", "-c", f"{script}; exit 1",
                        status=None).returncode != 0
        assert lab.verb(BOB, "submit", "-n", 1, "echo", "next").stdout == "next\n"

    @pytest.mark.parametrize("line", [
        "down", "link h0-s0 down", "link h0-s0 --rate 1Mbit", "switch s0 down", "circuit add h1 h3",
        "circuit del h0 h2", "circuit set", "scheduler --quantum 1s", "waits",
        "capture h0-s0 --packets 1 --output c.pcap", "exec h0 -- true", "exec head -- true",
        "mpirun -np 1 true", "submit --trace t.json -n 1 true", "check", "shell",
    ])
    def test_a_member_cannot_change_or_watch_the_cluster(self, lab, anns, line):
        done = lab.verb(BOB, *line.split(), status=None)
        assert done.returncode in (1, 125) and OWNERS_ONLY in done.stderr

    @pytest.mark.parametrize("line, shown", [
        ("status", ": ready"), ("link h0-s0", "100"), ("circuit list", "h2"),
        ("scheduler", "100 ms"), ("counters", "h0-s0"), ("explain h0 h2", "circuit"),
    ])
    def test_a_member_can_see_the_network(self, lab, anns, line, shown):
        assert shown in lab.verb(BOB, *line.split()).stdout

    def test_others_cannot_reach_the_cluster(self, lab, anns):
        assert "another user" in lab.verb(OUTSIDER, "submit", "-n", 1, "true", status=125).stderr
        assert "another user" in lab.verb(OUTSIDER, "jobs", status=1).stderr


def hear(front, lines):
    return [json.loads(front.stdout.readline()) for _ in range(lines)]


def expect_only_anns_packets(lab, server, addresses):
    """Bob's datagrams are sent first, so they would have been heard first."""
    count = len(addresses)
    assert lab.classmate(BOB, "connect", *addresses) == ["ConnectionRefusedError"] * count
    assert lab.classmate(ANN, "connect", *addresses) == ["welcome"] * count
    lab.classmate(BOB, "send", "Bob", 0, *addresses)
    lab.classmate(ANN, "send", "Ann", 2 * count, *addresses)
    assert hear(server, 2 * count) == [{"datagram": "Ann"}] * 2 * count


@pytest.mark.long
class TestBesideAnothersServer:
    """Ann has a rank on each host, which listens. A job of one rank then runs on h0."""

    @pytest.fixture(scope="class")
    def server(self, lab):
        with lab.serving(ANN, "submit", "-n", 4) as front:
            front.ranks = {rank["host"]: rank for rank in hear(front, 4)}
            yield front

    def test_only_her_own_packets_reach_it_on_any_network(self, lab, server):
        addresses = ["127.0.0.1", "10.0.0.1", "10.0.0.4", "10.16.0.3", "10.1.0.2"]
        expect_only_anns_packets(lab, server, addresses)

    def test_nobody_else_reaches_her_launcher(self, lab, server):
        pmix = f"127.0.0.1:{server.ranks['h0']['pmix']}"
        for user in BOB, OWNER, 0:
            assert lab.classmate(user, "connect", pmix) == ["ConnectionRefusedError"]
        assert lab.classmate(ANN, "connect", pmix) == ["connected"]

    def test_a_member_does_not_reach_the_owners_program_on_the_head_node(self, lab, server):
        with lab.serving(OWNER, "exec", "head", "--") as front:
            hear(front, 1)
            assert lab.classmate(BOB, "connect", "head") == ["ConnectionRefusedError"]
            assert lab.classmate(OWNER, "connect", "head") == ["welcome"]

    def test_a_member_has_only_their_own_part_of_the_clocks_memory(self, lab, server):
        daemon = lab.verb(0, "exec", "h0", "--", "pgrep", "-of", "lambdabed-gang --host=0 ").stdout
        processes = [server.ranks["h0"]["process"], int(daemon)]
        for user, slots, calls in [(BOB, [False, False], [False, False]),
                                   (ANN, [True, False], [True, False]),
                                   (OWNER, [False, True], [True, True])]:
            (line,) = lab.classmate(user, "look", *processes)
            assert json.loads(line) == {"own_slot": True, "slots": slots, "calls": calls,
                                        "writable": False}


@pytest.mark.long
@pytest.mark.parametrize("byte", [0, 255])
def test_a_job_that_overwrites_the_clocks_memory_does_not_stop_the_clock(folder, byte):
    with Lab(folder, "--group", GROUP) as lab:
        words = ["submit", "-n", 1, PYTHON, folder / "classmate.py", "overwrite", byte]
        with lab.start(BOB, *words) as front:
            try:
                wait_until((lab.home(BOB) / f"overwrites-{byte}").exists, "Bob's job has begun")
                lab.verb(ANN, "submit", "-n", 1, "sleep", 0.5)
                assert lab.verb(ANN, "submit", "-n", 4, "echo", "on").stdout == "on\n" * 4
            finally:
                front.kill()


@pytest.mark.long
def test_a_member_can_freeze_only_their_own_job(lab):
    """The jobs have different hosts, so the scheduler neither stops nor resumes Ann's."""
    with lab.serving(ANN, "submit", "-n", 1) as front:
        (rank,) = hear(front, 1)
        for user, is_stopped in (BOB, False), (ANN, True):
            lab.classmate(user, "freeze", rank["process"])
            waits = lab.verb(OWNER, "waits").stdout
            (line,) = re.findall(rf".*\(thread {rank['process']}\).*", waits)
            assert line.endswith("is stopped") == is_stopped


@pytest.mark.long
@pytest.mark.parametrize("shape", [
    "shape: {kind: torus, sides: [4], rate: 100Mbit}",
    "shape: {kind: leaf-spine, leaves: 2, spines: 2, hosts: 2, rate: 100Mbit}\nrouting: ecmp",
], ids=["forwarded", "ecmp"])
def test_users_stay_apart_and_times_stay_the_same_where_frames_are_rewritten(folder, shape):
    topology = "cpu: {speed: unlimited}\n" + shape
    with Lab(folder, topology=topology) as private:
        expected = json.loads(private.report(OWNER, *SOLVER))
    with Lab(folder, "--group", GROUP, topology=topology) as lab:
        report = json.loads(lab.report(ANN, *SOLVER))
        with lab.serving(ANN, "submit", "-n", 4) as server:
            hear(server, 4)
            expect_only_anns_packets(lab, server, ["10.0.0.3"])
    assert report["jobs"][0]["seconds"] == expected["jobs"][0]["seconds"] > 0


@pytest.mark.long
def test_what_a_member_sends_ahead_of_the_clock_does_not_arrive_early(folder):
    """A round trip has the overhead four times, and twice of those before an early send."""
    topology = "cpu: {overhead: 20us}\ntree: [{fanout: 2, rate: unlimited}]"
    with Lab(folder, "--group", GROUP, topology=topology) as lab:
        report = json.loads(lab.report(ANN, "-n", 2, "lambdabed-pingpong", "--size", 8,
                                       "--iterations", 1000))
    assert report["jobs"][0]["seconds"] >= 1000 * 4 * 20e-6


def test_a_job_takes_as_long_as_in_a_private_cluster(lab, folder):
    with Lab(folder) as private:
        expected = json.loads(private.report(OWNER, *SOLVER))
    report = json.loads(lab.report(ANN, *SOLVER))
    assert report["jobs"][0]["seconds"] == expected["jobs"][0]["seconds"] > 0
    assert harness.bytes_by_kind(report["links"])["optical"] > 0


@pytest.mark.parametrize("user", [OWNER, *(pytest.param(user, marks=pytest.mark.long)
                                           for user in (ANN, 0))])
def test_its_submitter_the_owner_and_root_can_cancel_a_job(lab, user):
    with Resting(lab, ANN) as job:
        lab.verb(user, "cancel", job.id)
        assert job.front.wait(harness.TIMEOUT) == 143


@pytest.mark.long
def test_members_find_a_class_although_root_has_moved_its_own_state(folder):
    command, name = folder / "my prefix/bin/lambdabed", ["--name", harness.unique_name()]
    moved = {"LAMBDABED_TMPDIR": str(folder)}
    call(command, "up", "star-2", "--group", GROUP, *name, env=moved)
    try:
        done = call(*become(ANN), command, "submit", *name, "-n", 1, "id", "-u", cwd="/")
    finally:
        call(command, "down", *name, env=moved)
    assert done.stdout == f"{ANN}\n"


@pytest.mark.parametrize("user, words, status, cause", [
    (ANN, ["star-2", "--group", GROUP], 1, "put sudo in front"),
    (0, ["star-2", "--group", "no such"], 2, "there is no group 'no such'"),
    (0, ["awg-4", "--group", GROUP], 2, "take 'awg' out"),
    (0, ["events.yaml", "--group", "root"], 2, "take 'events' out"),
    (0, ["star-2", "--group", GROUP, "--trace", "t.json"], 2, "the file of --trace"),
    (0, ["star-2", "--group", GROUP, "--profile", "p.csv"], 2, "the file of --profile"),
])
def test_what_cannot_be_a_class_is_refused(folder, user, words, status, cause):
    (folder / "events.yaml").write_text(LAB + "events: [{at: 1s, link: h0-s0, state: down}]")
    done = call(*become(user), folder / "my prefix/bin/lambdabed", "up", *words, "--name",
                harness.unique_name(), cwd=folder, status=status)
    assert cause in done.stderr


@pytest.mark.parametrize("error, cure", [
    (errno.EPERM, "forbids the system call bpf"),
    pytest.param(errno.ENOSYS, "CONFIG_BPF_SYSCALL", marks=pytest.mark.long),
    pytest.param(errno.EACCES, "verifier", marks=pytest.mark.long),
])
def test_doctor_tells_a_machine_that_can_run_clusters_but_no_class(folder, error, cure):
    mark = {"DOCTOR": harness.unique_name(), "SUDO_UID": str(OWNER), "SUDO_GID": str(OWNER)}
    command = [*harness.under_seccomp(call=321, error=error), folder / "my prefix/bin/lambdabed"]
    done = call(*command, "doctor", "--json", env=mark, cwd="/")
    *others, last = json.loads(done.stdout)["checks"]
    assert {check["result"] for check in others} == {"ok"}
    assert (last["name"], last["result"]) == ("class", "missing") and cure in last["cure"]
    assert re.fullmatch("this machine can run clusters, but no class: --group: cannot load the "
                        f"filter .*: {os.strerror(error)}", last["detail"])
    assert not harness.processes_with(f"DOCTOR={mark['DOCTOR']}")
    done = call(*command, "up", "star-2", "--group", GROUP, "--name", mark["DOCTOR"], status=1)
    assert cure in done.stderr


def test_a_class_leaves_the_default_name_to_its_members(folder):
    done = call(folder / "my prefix/bin/lambdabed", "up", "star-2", "--group", GROUP, status=2)
    assert "give the class another with --name" in done.stderr


@pytest.mark.long
def test_a_member_gets_a_deadlocks_report_a_debugger_and_a_profile(lab):
    done = lab.verb(ANN, "submit", "-n", 4, lab.folder / "shared", "deadlock", status=122)
    assert "waits in MPI_Recv" in done.stderr
    assert "deadlock at shared.c" in done.stdout + done.stderr
    done = lab.verb(ANN, "debug", "-n", 2, "--batch", "-ex", "break lap", "-ex", "continue",
                    lab.folder / "shared", "laps", 1)
    assert "[0-1] at breakpoint 1 in lap" in done.stdout
    lab.verb(ANN, "submit", "--profile", "p.csv", *SOLVER)
    assert re.search(r"(?m)^0,1,", (lab.home(ANN) / "p.csv").read_text())


@pytest.mark.long
def test_a_stopped_job_holds_nobody_up(lab):
    with Resting(lab, ANN) as job:
        for pid in job.processes():
            os.kill(pid, signal.SIGSTOP)
        assert json.loads(lab.report(BOB, *SOLVER))["jobs"][0]["seconds"] > 0
        lab.verb(OWNER, "cancel", job.id)


@pytest.mark.long
def test_the_owners_trace_is_closed_to_members_and_a_verdict_names_no_others_program(lab):
    """Ann's static program leaves the clock while Bob's job and the owner's wait for input."""
    (lab.folder / "CANARY.c").write_text("int main(void) { return 0; }")
    call("cc", "-static", "-o", lab.folder / "CANARY", lab.folder / "CANARY.c")
    waiting = [lab.start(user, "submit", *options, "-n", 1, "sh", "-c", "echo begun; cat")
               for user, options in [(BOB, []), (OWNER, ["--trace", "t.json"])]]
    assert [front.stdout.readline() for front in waiting] == ["begun\n"] * 2
    descriptors = ["submit", "-n", 1, "ls", "-l", "/proc/self/fd"]
    assert "spool" in lab.verb(OWNER, *descriptors).stdout
    assert "spool" not in lab.verb(ANN, *descriptors).stdout
    assert "CANARY" in lab.verb(ANN, "submit", "-n", 1, lab.folder / "CANARY").stderr
    bobs, owners = (front.communicate("", harness.TIMEOUT)[1] for front in waiting)
    assert "another user's program" in bobs and "CANARY" not in bobs and "CANARY" in owners


@pytest.mark.long
def test_the_owners_final_report_has_all_members_jobs(folder):
    with Lab(folder, "--group", GROUP, "--report", folder / f"{OWNER}/all.json") as lab:
        for user in BOB, OWNER, ANN:
            lab.verb(user, "submit", *SOLVER)
        lab.verb(OWNER, "down")
    report = json.loads((folder / f"{OWNER}/all.json").read_text())
    assert [job["user"] for job in report["schedule"]["jobs"]] == [BOB, OWNER, ANN]
    assert [job["id"] for job in report["jobs"]] == [1, 2, 3]
    assert 0 == report["jobs"][0]["began"] < report["jobs"][1]["began"] < report["jobs"][2]["began"]


@pytest.mark.long
def test_a_member_runs_mpi4py(lab):
    done = lab.verb(BOB, "submit", "-n", 4, PYTHON, "-m", "mpi4py.bench", "helloworld")
    assert done.stdout.count("Hello, World!") == 4 and "verdict: ok" in done.stderr
