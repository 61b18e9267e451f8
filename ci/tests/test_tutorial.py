"""What users run first: the tutorial's commands, in its order, and the demo."""

import json
import os
import re

import pytest

import chromium
import harness


@pytest.mark.long
def test_the_tutorial_ends_in_a_figure_and_its_reason(root, tmp_path):
    cluster = harness.Cluster()
    blocks = re.findall(r"```sh\n(.*?)```", (harness.ROOT / "docs/tutorial.md").read_text(), re.S)
    script = "".join(blocks).replace("sudo ", "").replace("tutorial", cluster.name)
    try:
        done = harness.call("bash", "-ec", script, cwd=tmp_path, timeout=400,
                            env={"PATH": f"{harness.COMMAND.parent}:{os.environ['PATH']}"})
    finally:
        cluster.verb("down")
    assert re.search(r"h1 +-> h2 +circuit.*h0 +-> h3 +uplink", done.stdout, re.S)
    results = json.loads((tmp_path / "lab-comparison.json").read_text())
    verdicts = [json.loads((tmp_path / "run.json").read_text())["fidelity"], *results["runs"]]
    assert [each["verdict"] for each in verdicts] == ["ok"] * 19
    assert re.search(r"critical path, .* s: \d+% waiting for s[01]-s2", done.stderr)
    assert re.search(r"=10Mbit plan=none .* waiting for s[01]-s2\n", done.stdout)
    assert re.search(r"=1Gbit plan=none .*% (waiting for|computing on) h\d", done.stdout)
    runs = results["runs"][:6]
    assert [run["bytes"]["optical"] > 0 for run in runs] == [False, True] * 3
    assert runs[1]["bytes"]["uplink"] < runs[0]["bytes"]["uplink"]
    assert results["summary"][1]["speed_up"] > 2
    assert "<svg" in (tmp_path / "lab-comparison.svg").read_text()
    assert "<svg" in (tmp_path / "lab.svg").read_text()
    with chromium.started() as browser:
        for page in "run.html", "fast.html", "lab-comparison.html":
            chromium.load(browser, tmp_path / page)
            assert browser.find_elements("css selector", "figure svg")


@pytest.mark.long
def test_the_demo_ends_ok(root):
    shown = harness.call(harness.ROOT / "ci/demo", harness.COMMAND.parent, timeout=400).stdout
    assert re.search(r"^verdict +ok +ok$", shown, re.M) and "agree, bit for bit" in shown
