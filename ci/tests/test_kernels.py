"""What differs between kernels: Open vSwitch's datapath. `make test-vm` has both."""

import json
from pathlib import Path

import pytest

import harness

EXACT = "\ncpu: {speed: unlimited}"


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


def test_a_job_is_forwarded_timed_and_counted_on_either_datapath(real_root, up, datapath, tmp_path):
    cluster = up("tree: [{fanout: 1, rate: 100Mbit}, {fanout: 2, rate: 10Mbit}]" + EXACT,
                 "--datapath", datapath)
    assert f"on the {datapath} datapath" in cluster.verb("status").stdout
    switch = cluster.status()["switches"][0]["pid"]
    devices = harness.call("nsenter", "-n", "-t", switch, "ip", "link").stdout
    assert ("ovs-system" in devices) == (datapath == "kernel")

    done = cluster.mpirun("--report", tmp_path / "r.json", "--mca", "btl_lambda_compress", "off",
                          "lambdabed-pingpong", "--json", "--size", "256KiB", "--iterations", 2,
                          "--warmup", 0)
    rate = json.loads(done.stdout)["totals"][0]["mbit_per_second"]
    assert rate == pytest.approx(10 * 1448 / 1514, rel=0.02)
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["datapath"] == datapath and report["fidelity"]["verdict"] == "ok"
    frames = (2 << 20) * 1514 / 1448  # and MPI's headers, and the acknowledgements
    assert frames < harness.bytes_by_kind(report["links"])["uplink"] < 1.02 * frames


def test_tcp_overflows_a_switchs_short_queue_on_either_datapath(up, datapath):
    cluster = up("tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 10Mbit, queue: 50kB}]" + EXACT,
                 "--datapath", datapath)
    send = "import socket; socket.create_connection(('h1', 5000)).sendall(bytes(300_000))"
    take = ("import socket; s = socket.create_server(('', 5000)); print(flush=True); "
            "print(len(s.accept()[0].makefile('rb').read()))")
    with cluster.background("exec", "h1", "--", harness.PYTHON, "-c", take) as receiver:
        receiver.stdout.readline()
        cluster.exec("h0", harness.PYTHON, "-c", send)
        assert receiver.communicate(timeout=harness.TIMEOUT)[0] == "300000\n"
    uplink = cluster.links()["s0-s2"]["directions"][0]
    assert uplink["drops"] > 0 and uplink["emulator_drops"] == 0


@pytest.mark.long
def test_all_hosts_of_hybrid_64_reach_each_other(up):
    cluster = up("hybrid-64")
    shown = cluster.mpirun("-np", 64, "--mca", "coll", "basic,libnbc,self", "--mca",
                           "btl_lambda_compress", "off", harness.PYTHON, "-B", "-c", """
from mpi4py.MPI import COMM_WORLD as world
heard = world.allreduce(sum(world.alltoall([1] * world.size)))
world.rank or print(heard)
""", timeout=10 * harness.TIMEOUT).stdout
    assert shown == f"{64 * 64}\n"
