"""Commands run in a cluster as they would outside it, and mpirun needs no flags."""

import json
import os
import signal

import pytest

from harness import (
    COMMAND, STATE, TIMEOUT, STRANGER, Cluster, Terminal, as_user, before_verdict, call,
    copy_of_stage, processes_with, unique_name, wait_until,
)

PLACEMENT = ["sh", "-c", 'echo "$OMPI_COMM_WORLD_RANK $(hostname)"']


@pytest.fixture(scope="module")
def star(up_for_module):
    return up_for_module("star-4")


@pytest.fixture(params=["run", "exec"])
def starter(request, star):
    """The words of either verb that runs a command, up to its options."""
    return ["run", "star-2"] if request.param == "run" else ["exec", "--name", star.name, "h1"]


def test_a_rank_starts_in_few_turns(star):
    """UCX, to which Open MPI 5 is linked, would wait in loops for tens of thousands."""
    def turns():
        return json.loads(call(COMMAND, "status", "--json", "--name", star.name).stdout)[
            "clock"]["turns"]

    before = turns()
    star.mpirun("-np", 2, "lambdabed-pingpong", "--iterations", 1, "--size", 8)
    assert turns() - before < 5000


def test_a_command_keeps_all_that_the_caller_has(starter, tmp_path):
    folder = tmp_path / os.fsdecode(b"a \xff folder")
    folder.mkdir()
    inner = 'pwd; umask; ulimit -s; printf "%s|" "$ODD" "$@"; cat; echo 7 >&7; echo 2 >&2; exit 42'
    outer = 'umask 027; ulimit -Ss 4321; exec "$@" 7>seven'
    done = call(
        "sh", "-c", outer, "sh", COMMAND, *starter, "--", "sh", "-c", inner, "sh", b"\xfe $x", "",
        env={"ODD": os.fsdecode(b"\x80\n=")}, cwd=folder, input=b"\0in", text=False, status=42,
    )
    assert done.stdout == os.fsencode(folder) + b"\n0027\n4321\n\x80\n=|\xfe $x||\0in"
    assert done.stderr.split(b"lambdabed: verdict")[0] == b"2\n"
    assert (folder / "seven").read_text() == "7\n"


def test_exit_statuses_tell_what_became_of_the_command(lambdabed, starter):
    assert "no-such-program" in lambdabed(*starter, "--", "no-such-program", status=127).stderr
    lambdabed(*starter, "--", "/etc/passwd", status=126)
    lambdabed(*starter, "--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)
    assert "--timeout" in lambdabed(*starter, "--timeout=100ms", "sleep", "1000", status=124).stderr


def test_an_unknown_host_is_refused(star):
    assert "no host 'h4'; the hosts are h0 to h3" in star.exec("h4", "true", status=125).stderr


def test_sigterm_is_passed_on_and_then_enforced(star):
    stubborn = "trap 'echo heard' TERM; echo; while :; do sleep 0.1; done"
    client = star.background("exec", "h0", "--", "sh", "-c", stubborn)
    client.stdout.readline()
    client.terminate()
    assert client.communicate(timeout=TIMEOUT)[0] == "heard\n"
    assert client.returncode == 128 + signal.SIGKILL


def test_a_vanished_clients_job_is_killed(star):
    mark = unique_name()
    job = star.background("mpirun", "sh", "-c", "echo; sleep 1000", env={"MARK": mark})
    for _ in range(4):
        job.stdout.readline()
    assert len(processes_with(f"MARK={mark}")) > 8
    job.kill()
    job.communicate(timeout=TIMEOUT)
    wait_until(lambda: not processes_with(f"MARK={mark}"), "the ranks are gone")


def test_a_shell_on_a_terminal_has_job_control(starter):
    with Terminal(*starter, "--", "env", "PS1=ready> ", "bash", "--norc") as terminal:
        assert terminal.expect("ready> ") == ""
        terminal.type("sh -c 'echo $((6 * 7)); exec sleep 1000'\n")
        terminal.expect("42")
        terminal.type("\x03")
        terminal.expect("ready> ")
        terminal.type("exit 9\n")
        assert terminal.status() == 9


def test_ctrl_c_ends_a_run(lambdabed, root):
    with Terminal("run", "star-2", "--", "sh", "-c", "echo on; exec sleep 1000") as terminal:
        terminal.expect("on")
        terminal.type("\x03")
        assert terminal.status() == 128 + signal.SIGINT


def test_rank_0_reads_a_pipe_or_the_terminal(star):
    assert star.mpirun("-np", "1", "cat", input="piped\n").stdout == "piped\n"
    with Terminal("mpirun", "--name", star.name, "-np", "1", "tr", "a-z", "A-Z") as terminal:
        terminal.type("typed\n\x04")
        terminal.expect("TYPED")
        assert terminal.status() == 0


def test_a_rank_that_reads_late_gets_all_of_a_long_input(star):
    text = "".join(f"{line}\n" for line in range(200_000))
    assert star.mpirun("-np", "1", "sh", "-c", "sleep 1; cat", input=text).stdout == text


def test_rank_r_runs_on_host_r_even_inside_a_batch_job(star):
    slurm = {"SLURM_JOBID": "7", "SLURM_NODELIST": "n[1-2]", "OMPI_UNIVERSE_SIZE": "2"}
    done = star.mpirun(*PLACEMENT, env=slurm)
    assert sorted(done.stdout.splitlines()) == ["0 h0", "1 h1", "2 h2", "3 h3"]
    assert before_verdict(done.stderr) == ""
    assert "not enough slots" in star.mpirun("-np", "5", "true", status=1).stderr
    assert star.exec("h2", "mpirun", "--host", "h3", *PLACEMENT).stdout == "0 h3\n"
    star.mpirun("-np", "2", "sh", "-c", "exit 3", status=3)


def test_slots_are_filled_host_by_host(run):
    topology = "name: pairs\nslots: 2\ntree: [{fanout: 2, rate: 1Gbit}]\n"
    done = run(topology, "--", "sh", "-c", 'hostname; mpirun "$@"', "sh", *PLACEMENT)
    head, *ranks = done.stdout.splitlines()
    assert head == "head" and sorted(ranks) == ["0 h0", "1 h0", "2 h1", "3 h1"]


def test_the_users_open_mpi_settings_count(star, tmp_path):
    def parameters(**variables):
        show = ["ompi_info", "--parsable", "--level", "9", "--param", "btl", "all"]
        return star.exec("h0", *show, env={"HOME": str(tmp_path), **variables}).stdout

    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("btl = self\nbtl_vader_fbox_max = 33\n")
    ours = parameters()
    assert "btl_vader_fbox_max:value:33\n" in ours and "mca:btl:lambda:" in ours
    assert "btl_tcp_if_include:value:10.0.0.0/16\n" in parameters(OMPI_MCA_btl="self,tcp")


def test_ranks_get_the_clock_library_and_the_users_preloads_and_no_others(star):
    show = ["-np", "1", "sh", "-c", 'printf %s "$LD_PRELOAD"']
    clock = f"{STATE}/{star.name}/clock.so"
    assert star.mpirun(*show).stdout == clock
    assert star.mpirun(*show, env={"LD_PRELOAD": "libm.so.6"}).stdout == f"{clock}:libm.so.6"


@pytest.mark.parametrize("uid, name", [(STRANGER, "ada"), (65534, "nobody")])
def test_under_sudo_jobs_and_files_are_the_users(lambdabed, real_root, public_folder, uid, name):
    sudo = {"SUDO_UID": str(uid), "SUDO_GID": "777", "SUDO_USER": "ada", "HOME": "/root"}
    script = """
        echo $(id -u) $(id -G) $USER $LOGNAME $HOME
        mpirun -np 1 touch made
        mpirun lambdabed-pingpong --size 8 >/dev/null
        lambdabed exec h1 -- id -u
    """
    command = copy_of_stage(public_folder) / "bin/lambdabed"
    words = ["run", "star-2", "--report", "r.json", "--", "sh", "-ec", script]
    *identity, home, on_host = call(command, *words, env=sudo, cwd=public_folder).stdout.split()
    assert identity == [str(uid), "777", name, name] and home != "/root" and on_host == str(uid)
    for file in ("made", "r.json"):
        status = (public_folder / file).stat()
        assert (status.st_uid, status.st_gid) == (uid, 777)


def test_the_owner_needs_no_sudo_and_others_are_kept_out(lambdabed, real_root, public_folder):
    command = copy_of_stage(public_folder) / "bin/lambdabed"
    cluster = Cluster()

    def do(who, verb, *words, **options):
        return call(*who, command, verb, "--name", cluster.name, *words, cwd="/", **options)

    owner, other = as_user(STRANGER, 888), as_user(STRANGER + 1)
    do([], "up", "star-2", env={"SUDO_UID": str(STRANGER)})
    try:
        posing = {"SUDO_UID": "0", "HOME": str(public_folder)}
        shown = do(owner, "mpirun", "-np", "1", "sh", "-c", "id -u; id -G", env=posing).stdout
        assert shown == f"{STRANGER}\n{STRANGER} 888\n"
        do(owner, "counters")
        assert "another user" in do(other, "exec", "h0", "true", status=125).stderr
        assert "another user" in do(other, "down", status=1).stderr
        as_other = {"SUDO_UID": str(STRANGER + 1)}
        assert "belongs to" in do([], "exec", "h0", "true", env=as_other, status=125).stderr
        do(owner, "down")
        cluster.verb("status", status=1)
    finally:
        cluster.verb("down")


def test_our_options_may_stand_among_those_of_mpirun(lambdabed, star, tmp_path):
    words = ["-np", "1", "--report", "r.json", "--mca", "btl", "self", "--name", star.name]
    done = lambdabed("mpirun", *words, "echo", "--report", "x", cwd=tmp_path)
    assert done.stdout == "--report x\n" and os.listdir(tmp_path) == ["r.json"]
    star.mpirun("-np", "1", "--timeout", "100ms", "sleep", "1000", status=124)


def test_excluding_interfaces_keeps_stock_tcp_on_the_tree(star):
    before = star.links()["h0-s0"]["bytes"]
    star.mpirun(
        "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_exclude", "lo,docker0", "-np", "2",
        "lambdabed-pingpong", "--size", "10kB", env={"OMPI_MCA_oob_tcp_if_exclude": "docker0"},
    )
    assert star.links()["h0-s0"]["bytes"] - before > 2 * 20 * 10_000


def test_a_rank_that_is_bound_keeps_its_hosts_cores(star):
    done = star.mpirun("--strict", "--bind-to", "core", "nproc")
    assert done.stdout == "1\n" * 4 and before_verdict(done.stderr) == ""


def test_mpirun_warns_of_a_folder_that_hosts_do_not_share(star):
    assert "its own /dev/shm" in star.mpirun("true", cwd="/dev/shm").stderr
