"""Clusters start, end and recover, and leave nothing behind."""

import json
import os
import random
import signal
import time
from pathlib import Path

import pytest

from harness import (
    COMMAND, STATE, TIMEOUT, Cluster, call, copy_of_stage, processes_with, unique_name, wait_until,
)

SMALL_HYBRID = """
name: small
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 2, connect: [[h0, h2]]}
"""


def marked(cluster):
    """All that a cluster starts has this variable. Given it, so have the starter and init."""
    return {"LAMBDABED_CLUSTER": cluster.name}


def remains(cluster):
    """Other clusters may be coming and going meanwhile, so this looks for ours alone."""
    interfaces = json.loads(call("ip", "-json", "link").stdout)
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    return (
        processes_with(f"LAMBDABED_CLUSTER={cluster.name}")
        + [link for link in interfaces if link["ifname"] in ("mgmt0", "opt0", "h0", "s0", "p1")]
        + [mount for mount in mounts if cluster.name in mount]
        + list(STATE.glob(cluster.name))
    )


def test_down_returns_when_everything_is_gone(up):
    cluster = up("star-2")
    cluster.exec("h0", "sh", "-c", "setsid sleep 1000 >/dev/null 2>&1 &")
    waiting = cluster.background("exec", "h1", "--", "sh", "-c", "echo; exec sleep 1000")
    waiting.stdout.readline()
    assert len(remains(cluster)) > 8
    cluster.verb("down")
    assert remains(cluster) == []
    assert "gone down" in waiting.communicate(timeout=TIMEOUT)[1] and waiting.returncode == 125


def test_two_clusters_run_side_by_side(up):
    one, other = up("star-2"), up("star-4")
    assert "already up" in one.verb("up", "star-2", status=1).stderr
    jobs = [each.background("mpirun", "lambdabed-pingpong", "--size=8") for each in (one, other)]
    assert [job.wait(TIMEOUT) for job in jobs] == [0, 0]
    before = other.links()["h0-s0"]["bytes"]
    one.exec("h0", "ping", "-c", "1", "-s", "60000", "h1")
    assert other.links()["h0-s0"]["bytes"] == before
    one.verb("down")
    other.exec("h0", "ping", "-c", "1", "h3")


def test_of_simultaneous_starts_under_one_name_one_wins(lambdabed, root):
    cluster = Cluster()
    try:
        starts = [cluster.background("up", "star-2") for _ in range(4)]
        errors = [start.communicate(timeout=TIMEOUT)[1] for start in starts]
        assert sorted(start.returncode for start in starts) == [0, 1, 1, 1]
        assert sum("is already up" in each for each in errors) == 3
        cluster.verb("status")
    finally:
        cluster.verb("down")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_at_any_moment_leaves_nothing(lambdabed, root, number):
    cluster = Cluster()
    began = time.monotonic()
    cluster.verb("run", "star-4", "--", "mpirun", "true")
    span = time.monotonic() - began
    chance = random.Random(number)
    for step in range(8):
        verb = ["up", "star-4", "--foreground"] if step % 3 == 2 else ["run", "star-4"]
        command = ["--", "mpirun", "sleep", "1000"] if verb[0] == "run" else []
        starter = cluster.background(*verb, *command, env=marked(cluster), process_group=0)
        time.sleep(1.3 * span * ((step + chance.random()) / 8) ** 2)
        (os.killpg if step % 2 else os.kill)(starter.pid, number)
        starter.communicate(timeout=TIMEOUT)
        if number == signal.SIGKILL:
            wait_until(lambda: not remains(cluster), f"the cluster of step {step} is gone")
        assert remains(cluster) == []
    cluster.verb("run", "star-4", "--", "true")


def test_up_killed_during_start_up_leaves_nothing(lambdabed, root):
    cluster = Cluster()
    starter = cluster.background("up", "hybrid-16", env=marked(cluster))
    try:
        wait_until((STATE / cluster.name / "logs" / "mininet.log").exists, "the driver starts")
        starter.send_signal(signal.SIGSTOP)
        assert cluster.json("status", status=1)["state"] == "starting"
    finally:
        starter.kill()
        starter.communicate(timeout=TIMEOUT)
    wait_until(lambda: not remains(cluster), "the cluster is gone")


def test_a_start_waits_for_the_name_of_a_cluster_that_is_ending(lambdabed, root):
    cluster = Cluster()
    first = cluster.background("run", "star-2", "--", "sh", "-c", "echo; exec sleep 1000")
    first.stdout.readline()
    init = cluster.status()["pids"]["init"]
    os.kill(init, signal.SIGSTOP)  # as if it had not been given a core yet
    try:
        first.kill()
        first.wait()
        second = cluster.background("run", "star-2", "--", "echo", "started")
        time.sleep(1)
    finally:
        os.kill(init, signal.SIGCONT)
    output, errors = second.communicate(timeout=TIMEOUT)
    assert output == "started\n" and errors.startswith("lambdabed: verdict")


def test_killing_init_ends_everything_and_the_name_is_free_again(up):
    cluster = up("star-2")
    os.kill(cluster.status()["pids"]["init"], signal.SIGKILL)
    wait_until(lambda: set(remains(cluster)) <= {STATE / cluster.name}, "only its folder is left")
    cluster.verb("status", status=1)
    cluster.verb("up", "star-2")
    cluster.verb("status")


@pytest.mark.parametrize("stopped_by", ["signal", "down"])
def test_up_in_the_foreground_stays_until_it_is_ended(lambdabed, root, tmp_path, stopped_by):
    cluster = Cluster()
    report = tmp_path / "r.json"
    with cluster.background("up", "star-2", "--foreground", "--report", report) as starter:
        try:
            assert "is up" in starter.stderr.readline()
            cluster.verb("status")
            assert starter.poll() is None
            starter.terminate() if stopped_by == "signal" else cluster.verb("down")
            assert starter.wait(TIMEOUT) == 0
        finally:
            starter.kill()
    assert remains(cluster) == [] and json.loads(report.read_text())["links"]


def test_killed_daemons_are_started_again(up):
    cluster = up(SMALL_HYBRID)
    cluster.verb("circuit", "add", "h1", "h3")

    def daemons():
        status = cluster.status()
        return [status["pids"]["controller"], *(switch["pid"] for switch in status["switches"])]

    killed = daemons()
    names = [Path(f"/proc/{pid}/comm").read_text().strip() for pid in killed]
    assert names == ["lambdabed-contr"] + ["ovs-vswitchd"] * 4
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not set(daemons()) & {None, *killed}, "all are running again")
    cluster.wait_until_ready()
    cluster.exec("h1", "ping", "-c", "1", "10.16.0.4")
    before = cluster.links()["s0-s2"]["bytes"]
    cluster.exec("h0", "ping", "-c", "1", "h3")
    assert cluster.links()["s0-s2"]["bytes"] - before == 2 * 98


def test_a_failed_start_tells_the_cause_and_leaves_nothing(lambdabed, root, tmp_path):
    cluster = Cluster()
    prefix = copy_of_stage(tmp_path)
    start = [prefix / "bin/lambdabed", "up", "star-2", "--name", cluster.name]
    (prefix / "lib/lambdabed/lambdabed-controller").write_text("#!/bin/sh\necho no luck; exit 3\n")
    message = call(*start, status=1).stderr
    assert "controller ended with status 3" in message and "no luck" in message
    assert remains(cluster) == []


def test_a_driver_that_fails_is_quoted_and_not_just_its_exit(lambdabed, root, tmp_path):
    cluster = Cluster()
    prefix = copy_of_stage(tmp_path)
    (prefix / "lib/lambdabed/python/driver/network.py").write_text("import no_such_mininet\n")
    done = call(prefix / "bin/lambdabed", "up", "star-2", "--name", cluster.name, status=1)
    assert done.stderr.startswith("lambdabed: No module named 'no_such_mininet'")
    assert remains(cluster) == []


def test_verbs_find_their_cluster_without_a_name(lambdabed, real_root):
    """In namespaces with a state folder of their own, so that no other cluster is in sight."""
    script = """
        mkdir -p /run/lambdabed && mount -t tmpfs -o mode=755 tmpfs /run/lambdabed
        which() { "$0" exec h0 -- printenv LAMBDABED_CLUSTER 2>&1 || true; }
        which
        "$0" up star-2 --name a; which
        "$0" up star-2 --name b; which
        "$0" up star-2; which
        (export LAMBDABED_CLUSTER=b; which)
        "$0" down; "$0" down --name a; "$0" down; ls /run/lambdabed
    """
    unshare = ["unshare", "--pid", "--kill-child", "--mount-proc"]
    assert call(*unshare, "sh", "-ec", script, COMMAND).stdout.splitlines() == [
        "lambdabed: no cluster is up; start one with `lambdabed up FILE`",
        "a",
        "lambdabed: several clusters are up; choose one with --name: a, b",
        "default",
        "b",
    ]


def test_the_longest_name_fits_every_socket(run):
    run("star-2", "--name", unique_name().ljust(48, "x"), "--", "mpirun", "lambdabed-pingpong")
