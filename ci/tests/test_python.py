"""The Python package, as it is installed."""

import importlib
import json
import os
import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness

PYTHON_LIB = "lib/python{}.{}".format(*sys.version_info)
PACKAGES = harness.STAGE / "lib/python3/dist-packages"
EXAMPLES = harness.STAGE / "share/lambdabed/examples"
RELEASED = harness.ROOT / "ci/tests/released"
PINGPONG = ["lambdabed-pingpong", "--size", "256KiB", "--iterations", 3]


@pytest.fixture(scope="module")
def lb():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PACKAGES)
        patch.setattr(sys, "dont_write_bytecode", True)
        yield importlib.import_module("lambdabed")


@pytest.fixture(scope="module")
def lab(lb):
    return lb.Topology(
        tree=[{"fanout": 1, "rate": "100Mbit"}, {"fanout": 4, "rate": "100Mbit"}],
        optical={"rate": "1Gbit", "circuits": 4, "ports": 2, "setup": "100us"},
        cpu={"speed": "unlimited"})


@pytest.fixture(scope="module")
def cluster(lb, lab, root):
    with lb.up(lab, name=harness.unique_name(), plan="none") as cluster:
        yield cluster
    with pytest.raises(lb.CommandError):
        cluster.status()


def test_released_files_open_and_what_they_lack_is_none(lb):
    report = lb.read_report(RELEASED / "report.json")
    rank = report.job.ranks[0]
    assert (report.job.seconds, rank.sent_to[1], rank.mpi_seconds) == (0.025965773, 61644, None)
    assert report.links[0].directions[0].sender == "h0" and report.topology.optical.circuits == 2
    comparison = lb.read_comparison(RELEASED / "comparison.json")
    assert comparison.summary[1].speed_up == 2.16662388964 and comparison.finished is None


@pytest.mark.parametrize("spoil, message", [
    (lambda r: r["jobs"][0]["ranks"][1].pop("wire_bytes"), "'jobs[0].ranks[1].wire_bytes' is miss"),
    (lambda r: r["jobs"][0].pop("seconds"), "'jobs[0].seconds' is missing"),
    (lambda r: r["links"][2].update(bytes="7"), "'links[2].bytes' is not a whole number"),
    (lambda r: r["links"][2].update(bytes=None), "'links[2].bytes' is not a whole number"),
    (lambda r: r.update(format=2), "'format' is not 1"),
])
def test_a_missing_or_mistyped_key_is_named(lb, tmp_path, spoil, message):
    report = json.loads((RELEASED / "report.json").read_text())
    spoil(report)
    (tmp_path / "r.json").write_text(json.dumps(report), encoding="utf-16")
    with pytest.raises(lb.FormatError, match=re.escape(f"r.json: {message}")):
        lb.read_report(tmp_path / "r.json")


def test_a_topology_is_loaded_changed_saved_and_checked_by_the_command(lb, tmp_path):
    topology = lb.Topology.load("hybrid-16")
    topology.keys["optical"]["rate"] = "2Gbit"
    topology.keys["name"] = "$(läb) 🙂"
    topology.save(tmp_path / "t.yaml")
    model = lb.Topology.load(tmp_path / "t.yaml").validate()
    assert (model.name, len(model.hosts), model.optical.rate) == ("$(läb) 🙂", 16, 2 * 10**9)
    with pytest.raises(lb.CommandError, match="did you mean 'fanout'") as caught:
        lb.Topology(tree=[{"fanuot": 2, "rate": "1Gbit"}]).validate()
    assert caught.value.status == 2
    with pytest.raises(lb.CommandError, match="no-such-topology"):
        lb.up("no-such-topology")


def test_the_script_example_runs_under_sudo(real_root, public_folder):
    prefix = harness.copy_of_stage(public_folder)
    env = {"SUDO_UID": str(harness.STRANGER), "PYTHONPATH": f"{prefix}/lib/python3/dist-packages"}
    done = harness.call(harness.PYTHON, "-B", prefix / "share/lambdabed/examples/run_job.py",
                        cwd=public_folder, env=env)
    seconds, sent = re.match(r"(\S+) s, (\d+) bytes", done.stdout).groups()
    assert float(seconds) > int(sent) * 8 / 2e8 > 0


def test_circuits_routes_demand_and_a_trace_of_a_live_cluster(lb, cluster, tmp_path):
    assert cluster.add_circuit("h0", "h3").state == "up"
    cluster.delete_circuit("h3", "h0")
    chain = [("h0", "h1"), ("h1", "h3"), ("h3", "h2")]
    assert [each.hosts for each in cluster.set_circuits(chain)] == chain
    with pytest.raises(lb.RequestError, match="h1") as caught:
        cluster.add_circuit("h1", "h2")
    assert not caught.value.bad_input and len(cluster.circuits()) == 3
    cluster.set_routes([lb.Route(["h0", "h1", "h3", "h2"], 0.75), ["h0", "h2"]])
    assert sorted(route.share for route in cluster.routes()) == [0.25, 0.75]
    assert {way.share: len(way.hops) for way in cluster.explain("h0", "h2")} == {0.75: 3, 0.25: 1}

    assert not cluster.demand()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(cluster.mpirun, [*PINGPONG, "--pair", "0,2"],
                             trace=tmp_path / "t.json").result()
    sent = 5 * 256 * 1024
    assert cluster.demand()["h0", "h2"] == pytest.approx(sent, rel=0.01)
    assert cluster.counters()["h0-o0"].directions[0].bytes == pytest.approx(0.75 * sent, rel=0.15)

    job, trace = result.report.job, lb.read_trace(tmp_path / "t.json")
    large = [each for each in trace.messages if each.bytes == 256 * 1024 and each.sender == 0]
    assert len(large) == 5 and all(each.receiver == 2 and each.received > each.sent
                                   for each in large)
    name, calls = max(job.ranks[0].calls.items(), key=lambda item: item[1].seconds)
    assert sum(span.seconds for span in trace.spans
               if (span.rank, span.name) == (0, name)) == pytest.approx(calls.seconds)
    assert max(each.load for each in trace.link_samples if each.link == "h0-s0") > 0.9
    assert sum(part.seconds for part in job.critical_path) == pytest.approx(job.seconds)


def test_a_schedule_is_set_listed_and_ended(cluster):
    cluster.set_schedule([[("h0", "h1")], [("h0", "h2"), ("h1", "h3")]], 1e-3, lengths=[1, 2])
    schedule = cluster.schedule()
    assert (schedule.matchings[0], schedule.cycle_ns) == ([("h0", "h1")], 3_200_000)
    cluster.set_schedule([])
    assert cluster.schedule() is None


def test_the_first_request_after_a_restart_of_the_controller_is_answered(cluster):
    cluster.set_routes([["h0", "h1", "h2"]])
    old = cluster.status()["pids"]["controller"]
    os.kill(old, signal.SIGKILL)
    harness.wait_until(lambda: not os.path.exists(f"/proc/{old}"), "the controller has ended")
    assert [route.hosts for route in cluster.routes()] == [["h0", "h1", "h2"]]
    cluster.set_routes([])


def test_links_change_and_words_pass_no_shell(lb, cluster):
    assert cluster.set_link("s0-s4", rate="10Mbit", up=False).rate == 10**7
    assert not cluster.links()["s0-s4"].up
    assert cluster.set_link("s0-s4", rate="100Mbit", up=True).up
    assert cluster.exec("h1", ["echo", "$HOME; `id` *"]) == "$HOME; `id` *\n"
    with pytest.raises(lb.CommandError, match="verdict: failed"):
        cluster.mpirun(["--host", "h9", "true"])
    assert cluster.mpirun(["--host", "h9", "true"], check=False).report.fidelity.verdict == "failed"


def test_a_rank_imports_it_and_sleeps_on_the_clock(cluster):
    script = """
import lambdabed, time
with lambdabed.connect() as cluster:
    cluster.set_circuits([])
    began = time.monotonic_ns()
    cluster.sleep(0.25)
    cluster.add_circuit("h0", "h1")
    print(time.monotonic_ns() - began)
"""
    result = cluster.mpirun(["--host", "h2", harness.PYTHON, "-B", "-c", script])
    assert int(result.output) == pytest.approx(250_100_000, abs=1000)


@pytest.mark.long
def test_a_planner_is_a_variant_and_a_changed_one_is_not_resumed(lb, lab, root, tmp_path):
    planner = shutil.copy(EXAMPLES / "greedy.py", tmp_path / "my planner.py")

    def compare():
        return lb.compare(lab, ["mpirun", *PINGPONG], {"plan": ["none", planner]},
                          output=tmp_path / "c.json", repeats=1)

    assert compare().summary[1].speed_up > 2
    assert lb.read_comparison(tmp_path / "c.json") == compare()
    planner.write_text(planner.read_text() + "# changed\n")
    with pytest.raises(lb.CommandError, match="my planner.py has changed"):
        compare()


def test_an_installed_tree_leads_python_to_the_package():
    for folder in "dist-packages", "site-packages":
        site = harness.STAGE / PYTHON_LIB / folder
        harness.call(harness.PYTHON, "-IBc", "import site, sys; site.addsitedir(sys.argv[1]);"
                     "assert sys.argv[2] in sys.path", site, PACKAGES)


@pytest.mark.long
def test_pip_installs_a_wheel_and_a_git_url_without_a_network(tmp_path):
    clone = tmp_path / "clone"
    harness.call("git", "-c", "safe.directory=*", "clone", "--quiet", "--depth=1",
                 harness.ROOT.as_uri(), clone)
    # CI's checkout is shallow, and from a shallow repository pip's git forks without end.
    shutil.rmtree(clone / ".git")
    for words in ["init"], ["add", "."], ["commit", "-m", "All"]:
        harness.call("git", "-c", "user.name=a", "-c", "user.email=a@b", *words, cwd=clone)
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir"]
    harness.call(harness.PYTHON, "-m", "pip", "wheel", *offline, "--wheel-dir", tmp_path, clone)
    version = harness.lambdabed("--version").stdout.split()[1]
    wheel = tmp_path / f"lambdabed-{version}-py3-none-any.whl"
    for name, source in ("wheel", wheel), ("git", f"git+{clone.as_uri()}"):
        python = tmp_path / name / "bin/python"
        # The system's packages stand in for those that pip would fetch in order to build.
        harness.call(harness.PYTHON, "-m", "venv", "--without-pip", "--system-site-packages",
                     tmp_path / name)
        harness.call(python, "-m", "pip", "install", *offline, "--ignore-installed", source)
        done = harness.call(
            python, "-Ic", "import lambdabed as lb; print(lb.__path__[0],"
            "len(lb.Topology.load('star-4').validate().hosts))",
            env={"PATH": f"{harness.STAGE}/bin:/usr/bin:/bin"})
        package = tmp_path / name / PYTHON_LIB / "site-packages/lambdabed"
        assert done.stdout == f"{package} 4\n" and (package / "py.typed").exists()
