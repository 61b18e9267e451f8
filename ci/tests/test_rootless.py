"""An ordinary user's clusters, in user namespaces. Root runs these tests, and becomes the user."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (
    AS_USER, ORDINARY, TIMEOUT, as_user, call, copy_of_stage, environment, processes_with,
    under_seccomp, unique_name, wait_until, words_of,
)

STATE = Path(f"/tmp/lambdabed-{ORDINARY}")
SUDO = {"SUDO_UID": str(ORDINARY), "SUDO_GID": str(ORDINARY)}
FREE_RING = "tree: [{fanout: 3, rate: 100Mbit}]\nawg: {}\ncpu: {speed: unlimited}\n"
FREE_PAIR = "tree: [{fanout: 2, rate: unlimited, delay: 1ms}]\ncpu: {speed: unlimited}\n"


@pytest.fixture(scope="module")
def command(lambdabed, real_root):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield copy_of_stage(Path(folder)) / "bin/lambdabed"


@pytest.fixture
def user(command, public_folder):
    """user("status") calls the command as the ordinary user, in public_folder."""
    return lambda *words, **options: call(AS_USER, command, *words, cwd=public_folder, **options)


@pytest.fixture
def name(user):
    """The name for a cluster of the user's, which is taken down afterwards."""
    chosen = unique_name()
    yield chosen
    user("down", "--name", chosen)


def remains(name):
    return processes_with(f"LAMBDABED_CLUSTER={name}") + list(STATE.glob(name))


def test_programs_are_the_user_without_capabilities(user, public_folder):
    look = "id -u; id -g; grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status | cut -f 2 | sort -u"
    script = f"{look}; mpirun -np 1 sh -c \"$0; touch made\"; lambdabed exec h1 ping -qc 1 h0"
    done = user("run", "star-2", "--report", "r.json", "--", "sh", "-ec", script, look)
    assert done.stdout.splitlines()[:6] == [str(ORDINARY), str(ORDINARY), "0" * 16] * 2
    assert " 1 received" in done.stdout and done.stderr == "lambdabed: verdict: ok\n"
    owners = {(path.stat().st_uid, path.stat().st_gid) for path in public_folder.iterdir()}
    assert owners == {(ORDINARY, ORDINARY)} and len(list(public_folder.iterdir())) == 2


@pytest.mark.long
def test_a_job_on_the_ring_takes_as_long_as_under_root(user, command, public_folder):
    (public_folder / "t.yaml").write_text(FREE_RING)
    words = ["run", "t.yaml", "--strict", "--report", "-", "--", "sh", "-c",
             "mpirun -np 2 --mca btl_lambda_compress off lambdabed-pingpong --size 4MiB "
             "--iterations 1 --warmup 0 >/dev/null"]
    own, roots = (json.loads(done.stdout) for done in
                  (user(*words), call(command, *words, cwd=public_folder)))
    assert own["jobs"] == roots["jobs"]
    carried = [{link["name"]: link["bytes"] for link in report["links"] if link["kind"] == "awg"}
               for report in (own, roots)]
    assert carried[0] == carried[1] and sum(carried[0].values()) > 8 << 20


def test_state_is_private_and_sudo_finds_it(user, command, name, public_folder):
    (public_folder / "t.yaml").write_text(FREE_PAIR)
    user("up", "t.yaml", "--name", name)
    files = [STATE, *(STATE / name).rglob("*")]
    assert {path.lstat().st_uid for path in files} == {ORDINARY} and len(files) > 20
    other = as_user(ORDINARY + 1, ORDINARY)
    call(*other, "ls", STATE / name, status=2)
    assert "no cluster" in call(*other, command, "status", "--name", name, status=1).stderr

    assert "already up" in call(command, "up", "star-2", "--name", name, env=SUDO, status=1).stderr
    shown = call(command, "exec", "--name", name, "h0", "id", "-u", env=SUDO, cwd="/").stdout
    assert shown == f"{ORDINARY}\n"
    shown = user("shell", "--name", name, input="h1 hostname\nh0 ping -c 1 h1\n").stdout
    on_clock = user("exec", "--name", name, "h0", "--", "ping", "-c", 1, "h1").stdout
    assert shown.split()[0] == "h1"
    assert re.findall(r"time=(\S+) ms", shown + on_clock) == ["4.00"] * 2
    call(command, "down", "--name", name, env=SUDO)
    assert remains(name) == []


@pytest.mark.long
def test_a_name_is_unique_for_each_user(user, command, name):
    call(command, "up", "star-4", "--name", name, env=SUDO)
    assert "already up" in user("up", "star-2", "--name", name, status=1).stderr
    assert "root shell" in user("shell", "--name", name, status=1).stderr
    shown = call(AS_USER, command, "run", "star-2", "--name", name, "--", "mpirun", "hostname",
                 env={"LAMBDABED_TEST_UID": str(ORDINARY + 1)}, cwd="/").stdout
    shutil.rmtree(f"/tmp/lambdabed-{ORDINARY + 1}")
    assert len(shown.split()) == 2
    assert len(user("mpirun", "--name", name, "hostname").stdout.split()) == 4


@pytest.mark.parametrize("victim", ["command", "init"])
def test_kill_9_leaves_nothing(user, command, name, victim):
    words = words_of(AS_USER, command, "run", "star-2", "--name", name, "--",
                     "mpirun", "sh", "-c", "echo; exec sleep 1000")
    with subprocess.Popen(words, env=environment({"LAMBDABED_CLUSTER": name}), cwd="/",
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as starter:
        try:
            starter.stdout.readline()
            assert len(remains(name)) > 8
            init = json.loads(user("status", "--name", name, "--json").stdout)["pids"]["init"]
            os.kill(init if victim == "init" else starter.pid, signal.SIGKILL)
            starter.wait(TIMEOUT)
        finally:
            starter.kill()
    wait_until(lambda: not remains(name), "the cluster is gone")


@pytest.mark.parametrize("flaw", ["link", "owner", "mode"])
def test_a_state_root_that_others_control_is_not_used(user, public_folder, flaw):
    root, real = public_folder / STATE.name, public_folder / "real"
    (real / "precious").mkdir(parents=True)
    for folder in real, real / "precious":
        os.chown(folder, ORDINARY + (flaw == "owner"), ORDINARY)
    real.chmod(0o700 if flaw == "link" else 0o770 if flaw == "mode" else 0o755)
    root.symlink_to(real) if flaw == "link" else real.rename(root)
    env = {"LAMBDABED_TMPDIR": str(public_folder)}
    message = user("up", "star-2", env=env, status=1).stderr
    assert f"{root}, which is not a folder that only user" in message
    user("down", "--name", unique_name(), env=env)
    assert [path.name for path in root.rglob("*")] == ["precious"]


def test_the_state_can_be_moved_to_where_its_sockets_fit(user, public_folder):
    env = {"LAMBDABED_TMPDIR": str(public_folder)}
    longest = "x" * (74 - len(f"{public_folder}/{STATE.name}/"))
    (public_folder / "t.yaml").write_text(FREE_RING)
    script = "lambdabed submit -n 2 lambdabed-pingpong --size 8 >&2; echo $LAMBDABED_CONTROL"
    done = user("run", "t.yaml", "--name", longest, "--", "sh", "-ec", script, env=env)
    assert done.stdout == f"{public_folder}/{STATE.name}/{longest}/control.sock\n"
    assert "shorten" in user("up", "star-2", "--name", f"{longest}x", env=env, status=2).stderr
    for unfit in "relative", "/tmp/a b":
        assert "absolute" in user("up", "star-2", env={"LAMBDABED_TMPDIR": unfit}, status=2).stderr
    (public_folder / "link").symlink_to("/dev/shm")
    for hidden in "/dev/shm", f"{public_folder}/link":
        refusal = user("up", "star-2", env={"LAMBDABED_TMPDIR": hidden}, status=2).stderr
        assert "a /dev/shm of its own" in refusal


def test_runs_side_by_side_do_not_cover_a_state_root_behind_a_link(command, public_folder):
    work = public_folder / "work"
    work.mkdir()
    os.chown(work, ORDINARY, ORDINARY)
    (public_folder / "link").symlink_to(work)
    done = call(AS_USER, command, "compare", "star-2", "env.N=1,2", "--jobs", 2, "--", "true",
                env={"LAMBDABED_TMPDIR": f"{public_folder}/link"}, cwd=work, status=2)
    assert "all clusters must share" in done.stderr


def after(setup):
    return ["unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "sh"]


def test_a_strict_umask_under_sudo_locks_no_user_out(command):
    first_start = after("mount -t tmpfs -o mode=755 state /run; umask 077")
    done = call(*first_start, command, "run", "star-2", "--", "mpirun", "hostname", env=SUDO,
                cwd="/")
    assert sorted(done.stdout.split()) == ["h0", "h1"]


# A user namespace has limits of its own, and a file in a private /proc/sys stands for a setting.
WITHOUT_NAMESPACES = ["unshare", "--map-current-user", "--keep-caps", "sh", "-ec",
                      'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"', "sh"]
# Refuses a clone that makes a user namespace, as the default filters of containers do.
SECCOMP = under_seccomp(call=56, flags=0x10000000, error=errno.EPERM)


def with_setting(name, value):
    return after(f"mount -t tmpfs settings /proc/sys/kernel; echo {value} >/proc/sys/kernel/{name}")


@pytest.mark.parametrize("before, check, cure", [
    ([*after("mount -t tmpfs devices /dev/net; mknod -m 600 /dev/net/tun c 10 200"),
      *as_user(ORDINARY)], "tun device", "chmod 666 /dev/net/tun"),
    ([*after("mount -t tmpfs devices /dev/net"), *as_user(ORDINARY)], "tun device", "modprobe tun"),
    ([AS_USER, *WITHOUT_NAMESPACES], "namespaces", "user.max_user_namespaces="),
    ([AS_USER, *SECCOMP], "namespaces", "seccomp=unconfined"),
    ([*with_setting("unprivileged_userns_clone", 0), AS_USER, *SECCOMP], "namespaces",
     "unprivileged_userns_clone=1"),
    (["setpriv", "--bounding-set=-net_admin,-setfcap"], "namespaces", "SETFCAP"),
    ([*after("mount --bind /dev/null /proc/uptime"), AS_USER], "namespaces",
     "systempaths=unconfined"),
], ids=["mode", "no tun", "limit", "seccomp", "for root", "root's map", "masked"])
@pytest.mark.long
def test_doctor_and_a_start_name_what_is_forbidden(command, before, check, cure):
    shown = json.loads(call(*before, command, "doctor", "--json", cwd="/", status=1).stdout)
    failed = {each["name"]: each["cure"] for each in shown["checks"] if each["result"] == "failed"}
    assert list(failed) == [check] and cure in failed[check]
    assert cure in call(*before, command, "run", "star-2", "--", "true", cwd="/", status=125).stderr


@pytest.mark.long
def test_hosts_have_their_own_sys_where_it_is_read_only(command):
    read_only = after("mount -o remount,bind,ro /sys")
    done = call(*read_only, AS_USER, command, "run", "star-2", "--", "mpirun", "-np", 1, "sh", "-c",
                "ls /sys/class/net; grep ' /sys ' /proc/mounts",
                cwd="/")
    assert done.stdout.split()[:3] == ["eth0", "lo", "mgmt0"]
    assert " ro," in done.stdout.splitlines()[-1]


@pytest.mark.long
def test_doctor_passes_for_the_user(user):
    *checks, of_class = json.loads(user("doctor", "--json").stdout)["checks"]
    assert of_class["result"] == "skipped" and "sudo lambdabed doctor" in of_class["cure"]
    assert {check["result"] for check in checks} == {"ok"} and checks[-1]["name"] == "cluster"


@pytest.mark.long
@pytest.mark.parametrize("before", [["setpriv", "--bounding-set=-net_admin,-net_raw"],
                                    [AS_USER, "unshare", "--map-root-user"]],
                         ids=["few capabilities", "mapped"])
def test_a_root_with_few_rights_gets_a_user_namespace(command, public_folder, before):
    done = call(*before, command, "run", "star-2", "--", "mpirun", "cat", "/proc/self/uid_map",
                env={"LAMBDABED_TMPDIR": str(public_folder)}, cwd="/")
    assert done.stdout.split() == ["0", "0", "1"] * 2


@pytest.mark.long
def test_runs_side_by_side_have_private_folders(command, public_folder):
    work = public_folder / "work"
    (work / "old").mkdir(parents=True)
    (work / "log").write_text("first\n")
    for path in work, work / "old", work / "log":
        os.chown(path, ORDINARY, ORDINARY)
    script = "echo $(id -u) >>log; rmdir old; mpirun lambdabed-pingpong --size 8 --iterations 1"
    call(AS_USER, command, "compare", "star-2", "slots=1", "--repeats", 2, "--jobs", 2, "--",
         "sh", "-ec", script, cwd=work)
    logs = [path.read_text() for path in work.rglob("log")]
    assert sorted(logs) == ["first\n"] + [f"first\n{ORDINARY}\n"] * 2 and (work / "old").is_dir()
    assert {path.stat().st_uid for path in work.rglob("*")} == {ORDINARY}
