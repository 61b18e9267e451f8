"""What differs between kernels: the datapath, netem and control groups. `make test-vm` has all."""

import json
import os
import re
from pathlib import Path

import pytest

import harness

GROUPS = Path("/sys/fs/cgroup")


def has_module(name):
    """Starting a cluster loads those that exist."""
    return Path("/sys/module", name).exists()


@pytest.fixture(params=["kernel", "userspace"])
def datapath(request, run):
    run("star-2", "--", "true")
    if request.param == "kernel" and not has_module("openvswitch"):
        pytest.skip("this kernel has no openvswitch module; `make test-vm` runs the test")
    return request.param


def test_the_kernels_datapath_is_chosen_where_it_exists(up, run):
    chosen = up("star-2").status()["datapath"]
    assert chosen == ("kernel" if has_module("openvswitch") else "userspace")
    done = run("star-2", "--datapath", "kernel", "--", "true", status=None)
    assert ("modprobe openvswitch" in done.stderr) == (chosen == "userspace")
    done = run("star-2", "--", "true", env={"LAMBDABED_DATAPATH": "fast"}, status=125)
    assert "no datapath 'fast'" in done.stderr


def test_a_job_is_forwarded_shaped_and_counted_on_either_datapath(up, datapath, tmp_path):
    cluster = up("tree: [{fanout: 1, rate: 100Mbit}, {fanout: 2, rate: 10Mbit}]",
                 "--datapath", datapath)
    assert f"on the {datapath} datapath" in cluster.verb("status").stdout
    switch = cluster.status()["switches"][0]["pid"]
    devices = harness.call("nsenter", "-n", "-t", switch, "ip", "link").stdout
    assert ("ovs-system" in devices) == (datapath == "kernel")

    done = cluster.mpirun("--report", tmp_path / "r.json", "lambdabed-pingpong", "--json", "--size",
                          "256KiB", "--iterations", 2, "--warmup", 0)
    assert 2 < json.loads(done.stdout)["totals"][0]["mbit_per_second"] < 10
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["datapath"] == datapath and report["fidelity"]["verdict"] != "unchecked"
    assert 2 << 20 < harness.bytes_by_kind(report["links"])["uplink"] < 3 << 20


def test_tcp_overflows_a_switchs_short_queue_on_either_datapath(up, datapath):
    cluster = up("tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 10Mbit, queue: 200kB}]",
                 "--datapath", datapath)
    send = "import socket; socket.create_connection(('h1', 5000)).sendall(bytes(3_000_000))"
    take = ("import socket; s = socket.create_server(('', 5000)); print(flush=True); "
            "print(len(s.accept()[0].makefile('rb').read()))")
    cluster.exec("h0", "sh", "-c", "ip route replace $(ip route show 10.0.0.0/16 | "
                                   "sed 's/cubic/reno/')")  # which stops at nothing but loss
    with cluster.background("exec", "h1", "--", harness.PYTHON, "-c", take) as receiver:
        receiver.stdout.readline()
        cluster.exec("h0", harness.PYTHON, "-c", send)
        assert receiver.communicate(timeout=harness.PATIENCE)[0] == "3000000\n"
    uplink = cluster.links()["s0-s2"]["directions"][0]
    assert uplink["drops"] > 0 and uplink["emulator_drops"] == 0


def test_netem_delays_where_it_exists(up, datapath):
    cluster = up("tree: [{fanout: 2, rate: 1Gbit, delay: 10ms}]", "--datapath", datapath)
    means = cluster.json("link", "h0")["links"][0]["delayed_by"]
    assert means == ("netem" if has_module("sch_netem") else "line")
    shown = cluster.exec("h0", "ping", "-c", 3, "-i", 0.1, "h1").stdout
    assert 40 <= float(re.search(r"= ([\d.]+)/", shown)[1]) < 80


@pytest.mark.long
def test_all_hosts_of_hybrid_64_reach_each_other(up):
    cluster = up("hybrid-64", "--dilation", 1)
    shown = cluster.mpirun("-np", 64, "--mca", "coll", "basic,libnbc,self", "--mca",
                           "btl_lambda_compress", "off", harness.PYTHON, "-B", "-c", """
from mpi4py.MPI import COMM_WORLD as world
heard = world.allreduce(sum(world.alltoall([1] * world.size)))
world.rank or print(heard)
""", timeout=10 * harness.PATIENCE).stdout
    assert shown == f"{64 * 64}\n"


def test_auto_obeys_a_quota_of_cgroup_v2(root):
    controllers = GROUPS / "cgroup.subtree_control"
    if not os.access(controllers, os.W_OK) or "cpu" not in controllers.read_text().split():
        pytest.skip("no group of cgroup v2 can be given a quota here; `make test-vm` runs the test")
    group = GROUPS / harness.unique_name()
    group.mkdir()
    try:
        (group / "cpu.max").write_text("50000 100000")
        done = harness.call("sh", "-c", 'echo $$ >"$0"; exec "$@"', group / "cgroup.procs",
                            harness.COMMAND, "run", "star-2", "--dilation", "auto", "--", "true")
        assert "for 0.5 cores" in done.stderr
    finally:
        group.rmdir()
