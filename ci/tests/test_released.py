"""Files that release 0.1.0 read or wrote still open whole. Those in released/ are never edited."""

import json
import re
import shutil

import pytest

import chromium
import harness
from test_workloads import result_of

RELEASED = harness.ROOT / "ci/tests/released"
HYBRID = RELEASED / "topology-hybrid.yaml"


def stored(name):
    return json.loads((RELEASED / name).read_text())


def model_of(path):
    return json.loads(harness.lambdabed("validate", path, "--json").stdout)


def assert_holds(now, then, place=""):
    """Every value of the past is there, beside any that have been added since."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{place}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{place}.{index}")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def text_of_page(name, folder):
    harness.lambdabed("report", RELEASED / name, "--output", folder / "page.html")
    return chromium.text_of_page(folder / "page.html")


def test_a_hybrid_topology_is_the_one_in_its_report():
    assert_holds(model_of(HYBRID), stored("report.json")["topology"])


def test_a_topology_with_a_ring():
    model = model_of(RELEASED / "topology-awg.yaml")
    assert_holds(model, {"name": "awg-4", "awg": {
        "rate": 2_152_000_000, "frame": 1024, "hop_delay_seconds": 5e-7, "fibre_metres": 10,
        "write": 8 * 64_000_000, "read": 8 * 80_000_000, "frames_per_token": 256,
        "access_seconds": 1e-6, "memory": 64 << 20}})
    assert [link["rate"] for link in model["links"] if link["kind"] == "host"] == [10**8] * 4


def test_a_topology_of_direct_links():
    links = model_of(RELEASED / "topology-ring.yaml")["links"]
    assert [(link["name"], link["kind"], link["rate"]) for link in links] == [
        (f"h{i}-h{(i + 1) % 8}", "direct", 10**8) for i in range(8)]


@pytest.mark.long
def test_a_topology_keeps_its_expectations_and_events(root):
    """Whether they are met is for test_check.py."""
    path = RELEASED / "topology-checks.yaml"
    [suite] = json.loads(harness.lambdabed("check", path, "--json", status=None).stdout)["suites"]
    own = [case for case in suite["cases"] if case["group"] in ("pairs", "jobs")]
    assert [case["expected"] for case in own] == [
        "at most 25 Mbit/s", "at least 4 ms", "h0, h1, h2, h3", "0", '"verified": true',
        "at least 1000 B", "at 100 ms, during the job"]
    assert own[-1]["name"] == "the solver outlives its circuit: link on line 11"
    model = model_of(path)
    assert model["optical"]["connect"] == [["h1", "h2"]]
    assert [(link["rate"], link["delay_seconds"]) for link in model["links"]
            if link["kind"] == "uplink"] == [(20_000_000, 0.002)] * 2


def test_traffic_gives_the_metrics_that_it_gave():
    done = harness.lambdabed("plan", HYBRID, "--traffic", RELEASED / "traffic.csv", "--json")
    assert_holds(json.loads(done.stdout), stored("plan.json"))


def test_a_plan_makes_its_circuits_and_routes(up):
    cluster = up(HYBRID, "--plan-file", RELEASED / "plan.json")
    assert_holds(cluster.status(), {"plan": "balanced", "circuits": 1})
    for source, target, network in ("h1", "h2", "circuit"), ("h2", "h1", "circuit"), (
            "h0", "h3", "uplink"):
        assert_holds(cluster.json("explain", source, target)["ways"], [
            {"share": 1, "hops": [{"from": source, "to": target, "network": network}]}])


def test_a_report_is_drawn_with_its_values(tmp_path):
    text = text_of_page("report.json", tmp_path)
    provenance = stored("report.json")["provenance"]
    parts = ["Verdict: ok", "0.04063 s emulated in 0.8127 s, at dilation 20", "the plan online",
             "Job 1, of 4 ranks, took 0.02597 s", "s0-s2 46%, 14.5 KiB", "h1-s0 10%, 30.5 KiB",
             "up to 60.2 KiB", "rank 0: 3.05", "rank 3: 10.4", " ".join(provenance["command"]),
             " ".join(provenance["topology_file"].split())]
    assert [part for part in parts if part not in text] == []


def test_a_comparison_is_drawn_with_its_values(tmp_path):
    text = text_of_page("comparison.json", tmp_path)
    assert "4 of 4 runs are ok, at dilation 5" in text and "unfinished" not in text
    interval = r"(\S+ to \S+|-)"
    for row in (f"=off 0.4659 {interval} 0.4659 to 0.466 1.00x {interval}",
                f"=auto 0.215 {interval} 0.215 to 0.2151 2.17x {interval}"):
        assert re.search(f"{row} btl_lambda_compress=off 2 of 2", text)
    experiment, _ = json.JSONDecoder().raw_decode(text.partition("with lambdabed 0.1.0. ")[2])
    assert experiment == stored("comparison.json")["experiment"] | {"repeats": 2}


def test_a_comparison_is_not_continued_and_not_lost(tmp_path):
    """The experiment is recognised, or the message would be another."""
    shutil.copy(RELEASED / "comparison.json", tmp_path)
    done = harness.lambdabed("compare", RELEASED / "experiment.yaml", "--repeats", 3, "--output",
                             "comparison", cwd=tmp_path, status=2)
    assert "does not record which programs and settings its runs had" in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [
        (RELEASED / "comparison.json").read_bytes()]


@pytest.mark.long
def test_an_experiment_makes_the_runs_that_it_made(root, tmp_path):
    done = harness.lambdabed("compare", RELEASED / "experiment.yaml", "--json", cwd=tmp_path)
    now, then = json.loads(done.stdout), stored("comparison.json")
    assert (now["experiment"], now["dilation"]) == (then["experiment"], then["dilation"])
    assert_holds(now["runs"], [{key: run[key] for key in ("variant", "repeat", "verdict")}
                               for run in then["runs"]])
    assert now["runs"][0]["bytes"]["host"] == pytest.approx(then["runs"][0]["bytes"]["host"], 0.1)
    assert not any(row["void"] for row in now["summary"])


def test_a_checkpoint_goes_on_as_an_unbroken_run_would():
    resumed = result_of(2, "poisson --grid 9x9x9 --iterations 1 --load",
                        RELEASED / "checkpoint.field")
    unbroken = result_of(1, "poisson --grid 9x9x9 --iterations 4")
    assert (resumed["final_iteration"], resumed["checksum"]) == (4, unbroken["checksum"])
