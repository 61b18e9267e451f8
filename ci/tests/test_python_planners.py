"""A user's planner in Python: --plan FILE.py."""

import json
import os
import secrets
from pathlib import Path

import pytest

import harness

EXAMPLES = harness.STAGE / "share/lambdabed/examples"
LAB = """
tree: [{fanout: 1, rate: 100Mbit}, {fanout: 4, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 4, ports: 2, setup: 100us, delay: 5us}
cpu: {speed: unlimited}
"""
PERIOD = 0.005  # seconds
TRAFFIC = "src,dst,size,count\n0,2,100000,3\n2,0,100000,1\n1,3,100000,2\n0,1,8,9\n"
# Rank r exchanges with rank r + 2.
PINGPONG = ["lambdabed-pingpong", "--size", "256KiB", "--iterations", "5"]
HEAD = "def plan(network, demand):\n    "


@pytest.fixture
def folder(public_folder):
    (public_folder / "lab.yaml").write_text(LAB)
    (public_folder / "t.csv").write_text(TRAFFIC)
    return public_folder


def plan(folder, source, *words, topology="lab.yaml", **options):
    (folder / "p.py").write_bytes(source if isinstance(source, bytes) else source.encode())
    return harness.lambdabed("plan", topology, "--traffic", "t.csv", "--method", "p.py", "--json",
                             *words, cwd=folder, **options)


def run(folder, planner, *words, **options):
    done = harness.lambdabed("run", "lab.yaml", "--name", harness.unique_name(), "--plan", planner,
                             "--report", "r.json", *words, cwd=folder, **options)
    return done, json.loads((folder / "r.json").read_text())


def test_it_is_told_the_network_and_the_demand_and_prints_to_standard_error(folder):
    done = plan(folder, HEAD + """n = network
    print([n.hosts, n.leaves["s1"], n.leaf_of["h2"], n.ports["h0"], n.budget, n.rates["h0-s0"],
           n.circuit_rate, n.setup_seconds, n.circuits, n.seconds, demand.most_common()])
    yield "h0", "h2"
""", "--circuits", "3")
    assert done.stderr == str([
        ["h0", "h1", "h2", "h3"], ["h1"], "s2", 2, 3, 10**8, 10**9, 1e-4, [], 0.0,
        [(("h0", "h2"), 300000), (("h1", "h3"), 200000), (("h2", "h0"), 100000),
         (("h0", "h1"), 72)]]) + "\n"
    stored = json.loads(done.stdout)
    assert (stored["method"], stored["circuits"]) == ("p.py", [["h0", "h2"]])
    assert stored["phased_seconds"] == pytest.approx(200000 * 8 / 1e8, rel=1e-3)


@pytest.mark.parametrize("source, message", [
    ("\n\ndef plan(:", "p.py:3: SyntaxError"),
    ("\nimport absent", "p.py:2: ModuleNotFoundError"),
    ("planner = 1", "p.py:1: the file must define plan"),
    ("\ndef plan(): pass", "p.py:2: TypeError: plan() takes 0"),
    (HEAD.encode("utf-16"), "p.py:1: the file is UTF-16"),
    ("def f():\n    return 1 / 0\n" + HEAD + "f()", "p.py:2: ZeroDivisionError"),
    (HEAD + "raise SystemExit(0)", "p.py:2: SystemExit"),
    (HEAD + "import os; os.abort()", "p.py:2: its process has died: Aborted"),
    (HEAD + "import os; os._exit(0)", "p.py: its process has exited with status 0"),
    (HEAD + "pass", "p.py:2: TypeError: plan() has returned None"),
    (HEAD + "return 'h0', 'h1'", "p.py:2: TypeError: 'h0' is not a pair"),
    (HEAD + "if demand:\n        return [('h0', 'h9')]\n    return []", "p.py:3: circuit 1"),
    (HEAD + "return [('h0', 'h0')]", "p.py:2: circuit 1 of the answer: it joins h0 to itself"),
    (HEAD + "return [('h0', 'h1'), ('h1', 'h0')]", "are joined already"),
    (HEAD + "return [('h0', h) for h in network.hosts[1:]]", "h0 has no optical port left"),
    (HEAD + "return [('h0', 'h1'), ('h1', 'h2'), ('h2', 'h3'), ('h3', 'h0')]", "budget is 3"),
    (HEAD + "network.set_routes([['h0', 'h1', 'h0']])\n    return []", "p.py:2: route 1: it pass"),
    (HEAD + "network.set_schedule([[('h0', 'h9')]], 1e-3)\n    return []", "p.py:2: "),
    (HEAD + "network.set_schedule([[('h2', 'h3')]], 1e-3)\n    return [('h0', 'h1')]",
     "p.py:3: a schedule takes all optical ports"),
])
def test_a_mistake_is_named_with_its_line(folder, source, message):
    assert message in plan(folder, source, "--circuits", "3", status=2).stderr


def test_one_that_never_returns_is_ended_with_its_children_even_inside_c_code(folder):
    mark = f"MARK={secrets.token_hex(8)}"
    source = HEAD + "import subprocess; subprocess.Popen(['sleep', '99'])\n    sum(range(10**18))"
    done = plan(folder, source, "--plan-timeout", "2", status=2, env=dict([mark.split("=")]))
    assert "p.py:3: it was still here after 2 s" in done.stderr
    harness.wait_until(lambda: not harness.processes_with(mark), "its processes are gone")


def test_sets_and_random_numbers_repeat_and_a_file_from_windows_works(folder):
    source = "import random\n" + HEAD + "print({*map(str, range(30))}, random.random())\n    "
    source += "return []"
    saved = b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode()
    assert plan(folder, source).stderr == plan(folder, saved).stderr != ""


def test_under_sudo_it_runs_as_the_user(real_root, folder):
    done = plan(folder, "import os\n" + HEAD + "print(os.getresuid(), os.getgroups()); return []",
                env={"SUDO_UID": str(harness.STRANGER)})
    assert done.stderr == f"{(harness.STRANGER,) * 3} {[harness.STRANGER]}\n"


def test_the_routes_of_the_ring_example_are_stored_and_followed(root, folder):
    stored = plan(folder, (EXAMPLES / "ring_routes.py").read_text()).stdout
    assert "estimated_seconds" not in json.loads(stored)
    (folder / "plan.json").write_text(stored)
    (folder / "p.py").unlink()
    harness.lambdabed("run", "lab.yaml", "--plan-file", "plan.json", "--report", "r.json",
                      "--strict", "--", "mpirun", *PINGPONG, cwd=folder)
    report = json.loads((folder / "r.json").read_text())
    assert all(rank["relayed_bytes"] > 10**6 for rank in report["jobs"][0]["ranks"])
    carried = harness.bytes_by_kind(report["links"])
    assert carried["uplink"] < carried["optical"] / 100


def live_greedy(folder, pause):
    (folder / "p.py").write_text((EXAMPLES / "greedy.py").read_text() + f"""
import time
greedy, pauses = plan, [{pause}]
def plan(network, demand):
    time.sleep(pauses.pop() if pauses else 0)
    print("call", network.seconds, network.circuits, sum(seen.values()))
    return greedy(network, demand)
""")
    done, report = run(folder, "p.py", "--strict", "--", "mpirun", *PINGPONG)
    calls = [line for line in done.stderr.splitlines() if line.startswith("call")]
    assert sorted(span["hosts"] for span in report["circuit_spans"]) == [["h0", "h2"], ["h1", "h3"]]
    assert report["plan"] == "p.py" and harness.bytes_by_kind(report["links"])["optical"] > 10**6
    return report["jobs"][0]["seconds"], calls


@pytest.mark.parametrize("pause", [0.3, pytest.param(6, marks=pytest.mark.long)])
def test_the_greedy_example_runs_live_and_its_real_time_changes_nothing(root, folder, pause):
    seconds, calls = live_greedy(folder, 0)
    assert calls[0].endswith("[] 0") and "('h0', 'h2')" in calls[-1]
    # A call comes a period after a report, so the last may fall into MPI_Finalize.
    reports = [float(call.split()[1]) - PERIOD for call in calls]
    assert 0 < reports[0] < PERIOD and seconds - 2 * PERIOD < reports[-1] < seconds
    assert all(PERIOD <= after - one < 2 * PERIOD for one, after in zip(reports, reports[1:]))
    assert live_greedy(folder, pause) == (seconds, calls)


@pytest.mark.parametrize("traffic", [[], pytest.param(["--traffic", "t.csv"],
                                                      marks=pytest.mark.long)])
def test_its_schedule_carries_the_job(root, folder, traffic):
    (folder / "p.py").write_text(
        HEAD + "network.set_schedule([[('h0', 'h2')], [('h1', 'h3')]], 500e-6)")
    _, report = run(folder, "p.py", *traffic, "--strict", "--", "mpirun", *PINGPONG)
    carried = harness.bytes_by_kind(report["links"])
    assert carried["optical"] > 5 * carried["uplink"]
    assert [rank["resent_bytes"] for rank in report["jobs"][0]["ranks"]] == [0] * 4


def test_a_schedule_for_other_hosts_than_the_ranks_degrades_the_run(root, folder):
    (folder / "p.py").write_text(HEAD + "network.set_schedule([[('h0', 'h1')]], 1e-3)")
    done, report = run(folder, "p.py", "--traffic", "t.csv", "--",
                       "mpirun", "--host", "h2,h3", "lambdabed-pingpong", "--iterations", "1")
    assert report["fidelity"]["verdict"] == "degraded" and "on other hosts" in done.stderr


@pytest.mark.long
def test_it_goes_from_a_schedule_back_to_circuits(root, folder):
    """The schedule takes several periods to drain, and the planner names its circuit only once."""
    (folder / "p.py").write_text("calls = []\n" + HEAD + """assert network.budget == 4
    calls.append(1)
    if len(calls) < 3:
        return network.set_schedule("round-robin", 5e-3, "two-hop")
    if len(calls) > 3:
        assert network.circuits == [("h0", "h2")]
        return network.circuits
    network.set_schedule([])
    return [("h0", "h2")]
""")
    _, report = run(folder, "p.py", "--strict", "--", "mpirun", *PINGPONG)
    assert [span["hosts"] for span in report["circuit_spans"]] == [["h0", "h2"]]
    assert [rank["resent_bytes"] for rank in report["jobs"][0]["ranks"]] == [0] * 4


LEAVES = """
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 100Mbit}]
optical: {attach: leaves, rate: 1Gbit, ports: 2, setup: 100us}
cpu: {speed: unlimited}
"""
HFAST = LEAVES.replace("leaves, rate: 1Gbit, ports: 2",
                       "hfast, rate: 1Gbit, blocks: {count: 1, ports: 4}")
TO_ONE_BLOCK = HEAD + "return [(host, 'b0') for host in network.hosts]"


def test_it_is_told_the_limit_of_wavelengths(folder):
    source = HEAD + "print(network.wavelengths); return []"
    assert plan(folder, source).stderr == "None\n"
    (folder / "lab.yaml").write_text(LAB.replace("ports: 2", "ports: 2, wavelengths: 1"))
    assert plan(folder, source).stderr == "1\n"


def test_between_leaves_it_sees_and_names_switches(folder):
    (folder / "lab.yaml").write_text(LEAVES)
    done = plan(folder, HEAD + "print(network.ports, dict(demand)); return [('s0', 's1')] * 2")
    assert done.stderr == "{'s0': 2, 's1': 2} {('s0', 's1'): 500000, ('s1', 's0'): 100000}\n"
    assert json.loads(done.stdout)["circuits"] == [["s0", "s1"]] * 2
    assert "p.py:2: circuit 1" in plan(folder, HEAD + "return [('h0', 'h2')]", status=2).stderr


@pytest.mark.long
@pytest.mark.parametrize("topology, btl", [(LEAVES, "tcp"), (HFAST, "lambda")],
                         ids=["leaves", "hfast"])
def test_its_circuits_to_switches_carry_a_job(root, folder, topology, btl):
    (folder / "lab.yaml").write_text(topology)
    (folder / "p.py").write_text(TO_ONE_BLOCK)
    planner = "p.py" if topology == HFAST else EXAMPLES / "greedy.py"
    _, report = run(folder, planner, "--strict", "--",
                    "mpirun", "--mca", "btl", f"self,{btl}", *PINGPONG)
    carried = harness.bytes_by_kind(report["links"])
    assert carried["optical"] > 5 * carried["uplink"]


def test_a_live_failure_ends_the_run_and_fails_its_verdict(root, folder):
    (folder / "p.py").write_text(HEAD + "return [('h0', 'nobody')]")
    done, report = run(folder, "p.py", "--", "sh", "-c", f"mpirun {' '.join(PINGPONG)}; sleep 999",
                       status=125)
    assert "the planner failed: p.py:2: circuit 1" in done.stderr
    assert report["fidelity"]["verdict"] == "failed" and report["exit_status"] == 125


def test_under_up_it_outlives_a_controller_and_its_failure_is_remembered(up, folder):
    (folder / "p.py").write_text("import os\ncalls = []\n" + HEAD + """calls.append(1)
    print(len(calls))
    assert not os.path.exists("fail")
    network.set_routes([["h0", "h1", "h2"]])
    return [("h0", "h1"), ("h1", "h2")]
""")
    mark = f"MARK={secrets.token_hex(8)}"
    cluster = up(LAB, "--plan", "p.py", cwd=folder, env=dict([mark.split("=")]))
    cluster.mpirun("--strict", *PINGPONG)
    assert len(cluster.json("explain", "h0", "h2")["ways"][0]["hops"]) == 2
    cluster.kill_controller()
    (folder / "fail").touch()
    assert "p.py:6: AssertionError" in cluster.mpirun(*PINGPONG, status=125).stderr
    assert "p.py:6: AssertionError" in cluster.verb("status", status=1).stdout
    refused = cluster.mpirun("touch", folder / "ran", status=125)
    assert "p.py:6" in refused.stderr and not (folder / "ran").exists()
    log = Path(cluster.status()["logs"], "planner.log").read_text()
    counts = [int(line) for line in log.splitlines() if line.isdigit()]
    assert counts == list(range(1, len(counts) + 1)) and len(counts) > 2 and "Traceback" in log
    cluster.verb("down")
    harness.wait_until(lambda: not harness.processes_with(mark), "its processes are gone")


@pytest.mark.long
def test_check_takes_a_planner(root, folder):
    harness.lambdabed("check", "lab.yaml", "--plan", EXAMPLES / "greedy.py", cwd=folder)


def test_a_planner_that_cannot_be_loaded_starts_no_cluster(folder):
    (folder / "p.py").write_text("\n)")
    for planner, message in ("p.py", "p.py:2: SyntaxError"), ("q.py", "cannot read the planner"):
        done = harness.lambdabed("run", "lab.yaml", "--plan", planner, "--", "touch", "ran",
                                 cwd=folder, status=125)
        assert message in done.stderr and "verdict: failed" in done.stderr
    assert "ran" not in os.listdir(folder)
