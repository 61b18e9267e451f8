"""Under sudo, files are read and kept as the user's own, and a full disk hides no loss."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import (
    COMMAND, TIMEOUT, STRANGER, as_user, background, call, copy_of_stage, unique_name, wait_until,
)

SUDO = {"SUDO_UID": str(STRANGER), "SUDO_GID": str(STRANGER)}
TOPOLOGY = "tree: [{fanout: 2, rate: 100Mbit}]\noptical: {rate: 1Gbit, circuits: 1}\n"
JOB = "mpirun lambdabed-pingpong --size 8 --iterations 1"


@pytest.mark.parametrize("line", [
    "validate secret", "graph ./secret", "check secret", "up secret", "run secret -- true",
    "validate link", "plan secret --traffic t.yaml", "plan t.yaml --traffic secret",
    "run t.yaml --traffic secret -- true", "run t.yaml --plan-file secret -- true",
    "report secret", "import secret", "compare secret", "compare e.yaml",
    "compare secret slots=1,2 -- true", "compare t.yaml slots=1,2 --output written -- true",
])
def test_an_input_is_read_with_the_users_rights_only(lambdabed, real_root, public_folder, line):
    for name, mode in ("secret", 0o660), ("written.json", 0o622):
        (public_folder / name).write_text("CANARY: CANARY\n")
        (public_folder / name).chmod(mode)
    (public_folder / "link").symlink_to("secret")
    (public_folder / "t.yaml").write_text(TOPOLOGY)
    (public_folder / "e.yaml").write_text("topology: secret\nrun: 'true'\nvary: {slots: [1, 2]}\n")
    done = lambdabed(*line.split(), env=SUDO, cwd=public_folder, status=None)
    assert done.returncode in (2, 125) and "CANARY" not in done.stdout + done.stderr
    assert ("Permission denied" if "import" in line else f"typed it ({STRANGER})") in done.stderr


def test_the_users_files_pipes_and_the_shipped_names_are_read(real_root, public_folder, tmp_path):
    command = copy_of_stage(tmp_path) / "bin/lambdabed"  # where only root can go
    (public_folder / "t.yaml").write_text(TOPOLOGY)
    (public_folder / "t.yaml").chmod(0o600)
    os.chown(public_folder / "t.yaml", STRANGER, STRANGER)
    for name in "t.yaml", "/dev/stdin", "star-2":
        done = call(command, "validate", name, input=TOPOLOGY, env=SUDO, cwd=public_folder)
        assert "2 hosts" in done.stdout


def test_a_comparison_under_sudo_reads_its_own_profile_and_results(real_root, public_folder):
    (public_folder / "t.yaml").write_text(TOPOLOGY)
    words = [copy_of_stage(public_folder) / "bin/lambdabed", "compare", "t.yaml", "plan=balanced",
             "--repeats", 1, "--", *JOB.split()]
    call(*words, env=SUDO, cwd=public_folder)
    assert "all of these runs" in call(*words, env=SUDO, cwd=public_folder).stderr


def test_under_sudo_a_comparisons_cluster_ends_with_it(lambdabed, real_root, public_folder):
    script = "echo $LAMBDABED_CLUSTER >new; mv new name; exec sleep 200"
    with background("compare", "star-2", "slots=1", "--", "sh", "-c", script, env=SUDO,
                    cwd=public_folder) as starter:
        try:
            wait_until((public_folder / "name").exists, "the command runs", TIMEOUT)
        finally:
            starter.kill()
    folder = Path("/run/lambdabed", (public_folder / "name").read_text().strip())
    wait_until(lambda: not folder.exists(), "the cluster is gone")


@pytest.mark.parametrize("owner", [STRANGER, 0])
def test_only_the_owner_and_root_can_read_a_clusters_state(real_root, public_folder, owner):
    command = copy_of_stage(public_folder) / "bin/lambdabed"
    name = unique_name()
    folder = Path("/run/lambdabed", name)
    call(command, "up", "star-2", "--name", name, env=SUDO | {"SUDO_UID": str(owner)})
    try:
        call(*as_user(owner), command, "submit", "--name", name, "-n", 1, "true", "CANARY",
             cwd="/", env={"HOME": str(public_folder)})
        files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
        assert {folder / "topology.yaml", folder / "logs/mininet.log"} <= set(files)
        # This one shares the owner's group, as all users do on some machines.
        other = as_user(STRANGER + 1, STRANGER, 0)
        tried = call(*other, "cat", *files, status=1)
        assert tried.stdout == "" and tried.stderr.count("Permission denied") == len(files)
        call(*other, "ls", folder, status=2)
        assert "CANARY" in call(*as_user(owner), "cat", folder / "gang/jobs",
                                folder / "topology.yaml", folder / "logs/mininet.log").stdout
        assert folder.stat().st_uid == 0
        call(*as_user(STRANGER), "touch", folder / "planted", status=1)
    finally:
        call(command, "down", "--name", name)


@pytest.fixture
def on_full_disk(lambdabed, real_root, tmp_path):
    """Runs a shell script, in which $0 is lambdabed, with a full disk at `full`."""
    (tmp_path / "full").mkdir()
    copies = []

    def run(script, **options):
        setup = "mount -t tmpfs -o size=16k disk full; echo older >full/r.json;"
        setup += "fill() { cat /dev/zero >full/filling 2>/dev/null || true; }; fill;"
        done = call("unshare", "--mount", "sh", "-ec", setup + script, COMMAND, cwd=tmp_path,
                    **options)
        named = re.findall(r"the (\w+) '.*No space left on device.* is in (\S+) instead",
                           done.stderr)
        copies.extend(Path(path) for _, path in named)
        return done, [(kind, Path(path)) for kind, path in named]

    yield run
    for copy in copies:
        copy.unlink(missing_ok=True)


@pytest.mark.parametrize("script", [
    f'"$0" run star-2 $outputs -- {JOB}',
    f'"$0" up star-2; "$0" {JOB.replace(" ", " $outputs ", 1)} || true; "$0" down; exit 125',
    f'"$0" up star-2 $outputs; "$0" {JOB} || true; "$0" down || exit 125',
], ids=["run", "mpirun", "down"])
def test_a_full_disk_names_each_output_and_its_copy(on_full_disk, script):
    name = unique_name()
    script = script.replace("up star-2", f"up star-2 --name {name}")
    done, copies = on_full_disk(f"outputs='--report full/r.json --profile full/p.csv'; {script}",
                                env={"LAMBDABED_CLUSTER": name}, status=125)
    assert [kind for kind, _ in copies] == ["report", "profile"]
    assert done.stderr.count("the file there is an older one") == 1
    report, profile = (path for _, path in copies)
    assert len(json.loads(report.read_text())["jobs"]) == 1
    assert re.search(r"^0,1,", profile.read_text(), re.MULTILINE)
    assert {path.stat().st_mode & 0o777 for path in (report, profile)} == {0o600}


def test_a_comparison_on_a_full_disk_rescues_its_files(on_full_disk):
    _, copies = on_full_disk(f'! "$0" compare star-2 slots=1 --output full/c -- {JOB}')
    assert sorted(path.suffix for _, path in copies) == [".csv", ".json", ".json", ".svg"]


def test_a_failed_file_does_not_hide_a_failed_standard_output(on_full_disk):
    done, copies = on_full_disk('! "$0" check star-2 --json --junit full/j.xml >/dev/full')
    assert len(copies) == 1 and "cannot write the output" in done.stderr


def test_an_output_is_rescued_to_memory_and_a_loss_is_told(lambdabed, real_root):
    """The command and its libraries may be in /tmp, so it is made read-only instead of full."""
    script = """
        mount --rbind /tmp /tmp; mount -o remount,bind,ro /tmp
        mount -t tmpfs -o size=64k memory /dev/shm
        "$0" graph star-2 >/dev/full; tail -n 1 /dev/shm/*.svg; rm /dev/shm/*
        cat /dev/zero >/dev/shm/filling 2>/dev/null
        "$0" graph star-2 >/dev/full; ls /dev/shm
    """
    done = call("unshare", "--mount", "sh", "-c", script, COMMAND)
    rescued, lost = done.stderr.splitlines()
    assert "it is in /dev/shm/lambdabed-picture-" in rescued and lost.endswith("so it is lost")
    assert done.stdout.split() == ["</svg>", "filling"]
