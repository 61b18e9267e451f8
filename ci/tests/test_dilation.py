"""Time dilation, and the verdict. A busy machine can only make things later, so bounds on real
time are lower ones, and those on emulated time are wide."""

import json
import re
import time

import pytest

import harness
from harness import PYTHON
from mpi_programs import Job, built

K = 10
LAB = f"""
dilation: {K}
slots: 2
tree: [{{fanout: 2, rate: 100Mbit}}]
optical: {{rate: 1Gbit, circuits: 1, setup: 100ms}}
"""


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(LAB)


def timings(lab, *words):
    """{name: (emulated seconds, real seconds)}, from programs/clocks.c."""
    lines = lab.exec("h0", built("clocks.c"), *words).stdout.splitlines()
    return {name: (float(seen), float(real)) for name, seen, real in map(str.split, lines)}


def test_sleeps_timeouts_and_clocks_are_stretched(lab):
    found = timings(lab, "waits")
    assert len(found) == 12
    for name, (seen, real) in found.items():
        assert 0.0199 <= seen < 0.1 and real >= 0.019 * K, name


def test_computation_costs_its_cpu_time_and_threads_share_the_slots(lab):
    """A busy machine only adds time, so the upper bound is for the best of some tries."""
    costs, excess = {"1": 0.03, "2": 0.03, "6": 0.09, "jumped": 0.03}, {}
    for _ in range(10):
        found = timings(lab, "work")
        for name, least in costs.items():
            seen, real = found[name]
            assert seen >= 0.95 * least and real >= 0.85 * least * K, name
            excess[name] = min(seen / least, excess.get(name, seen / least))
        if max(excess.values()) < 2.5:
            break
    assert max(excess.values()) < 2.5, excess


def test_python_and_the_shell_see_the_slow_clock(lab):
    script = "import time; t = time.time(); time.sleep(0.05); print(time.time() - t)"
    assert 0.05 <= float(lab.exec("h1", PYTHON, "-c", script).stdout) < 0.25
    began = time.monotonic()
    lab.exec("h1", "sh", "-c", "sleep 0.1")
    assert time.monotonic() - began >= 0.1 * K


def test_fortran_sees_the_slow_clock(run):
    program, began = built("sleeper.f90"), time.monotonic()
    shown = run("star-2", "--dilation", 3, "--", "mpirun", "-np", 1, program).stdout.split()
    assert len(shown) == 3 and all(0.99 < float(seconds) < 2 for seconds in shown)
    assert time.monotonic() - began >= 3


def test_links_and_circuits_are_slowed_and_shown_as_emulated(lab):
    assert "rate 10Mbit" in lab.exec("h0", "tc", "qdisc", "show", "dev", "eth0").stdout
    assert lab.json("link", "h0-s0")["links"][0]["rate"] == 100_000_000
    assert "is less than a shaper can do" in lab.verb(
        "link", "h0-s0", "--rate", "2kbit", status=2).stderr
    began = time.monotonic()
    lab.verb("circuit", "add", "h0", "h1")
    assert time.monotonic() - began >= 0.1 * K
    lab.verb("link", "h0-o0", "--delay", "20ms")
    shown = lab.exec("h0", "ping", "-U", "-c", 1, "10.16.0.2").stdout
    assert 40 <= float(re.search(r"time=([\d.]+)", shown)[1]) < 200


@pytest.mark.parametrize("btl", ["tcp", "lambda"])
def test_mpi_times_and_the_report_are_emulated(lab, btl):
    job = Job(lab, "-np", 2, "--map-by", "node", "--mca", "btl", f"self,{btl}",
              "lambdabed-pingpong", "--json", "--size", "128KiB", "--iterations", 3, "--warmup", 1)
    assert 40 < json.loads(job.output)["totals"][0]["mbit_per_second"] < 100
    report = job.report
    assert report["dilation"] == K
    assert report["seconds"] == pytest.approx(report["wall_seconds"] / K)
    assert 0.08 < report["jobs"][0]["seconds"] < report["seconds"]


def test_programs_that_escape_degrade_the_run(lab, tmp_path):
    (tmp_path / "static.c").write_text("int main(void) { return 0; }\n")
    harness.call("cc", "-static", tmp_path / "static.c", "-o", tmp_path / "static")
    done = lab.mpirun("--strict", "-np", 1, tmp_path / "static", status=123)
    assert "verdict: degraded" in done.stderr and "/static escaped dilation" in done.stderr
    assert "true escaped" in lab.mpirun("-np", 1, "env", "-i", "/bin/true").stderr
    by_list = "import ctypes, sys; ctypes.CDLL(None).execl(sys.argv[1].encode(), b'static', None)"
    assert "/static escaped" in lab.mpirun("-np", 1, PYTHON, "-c", by_list,
                                           tmp_path / "static").stderr
    assert "escaped" not in lab.mpirun("-np", 1, "true").stderr


def test_an_idle_run_is_ok_and_strict_keeps_a_commands_own_failure(run):
    done = run("star-2", "--dilation", 20, "--strict", "--", "sleep", 1)
    assert done.stderr == "lambdabed: verdict: ok\n"
    run("star-2", "--strict", "--", "false", status=1)


def test_a_link_faster_than_the_machine_is_degraded(run, tmp_path):
    path = tmp_path / "report.json"
    done = run("tree: [{fanout: 2, rate: 500Gbit}]", "--strict", "--report", path, "--", "mpirun",
               "lambdabed-pingpong", "--data", "random", "--size", "1MiB", "--iterations", 20,
               status=123)
    fidelity = json.loads(path.read_text())["fidelity"]
    assert any("switches fell behind" in reason for reason in fidelity["reasons"])
    assert f"try --dilation {fidelity['try_dilation']:g}\n" in done.stderr


def test_payload_on_the_management_network_is_degraded(run):
    done = run("star-2", "--", "mpirun", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include",
               "mgmt0", "lambdabed-pingpong", "--size", 8)
    assert "over the management network" in done.stderr


def test_auto_says_what_it_chose_and_grows_with_the_rates(run):
    def chosen(rate):
        done = run(f"tree: [{{fanout: 2, rate: {rate}}}]", "--dilation", "auto", "--", "true")
        return float(re.search(r"dilation (\d+) for", done.stderr)[1])

    assert chosen("1Mbit") < chosen("100Gbit")
