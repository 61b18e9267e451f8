"""What users run first: the tutorial's commands, in its order, and the demo."""

import json
import os
import re
import shutil

import pytest

import chromium
import harness


@pytest.mark.long
def test_the_tutorial_ends_in_a_figure_and_its_reason(root, public_folder):
    """An ordinary user follows it."""
    cluster = harness.Cluster()
    programs = harness.copy_of_stage(public_folder) / "bin"
    user = [harness.AS_USER] if os.geteuid() == 0 else []
    blocks = re.findall(r"```sh\n(.*?)```", (harness.ROOT / "docs/tutorial.md").read_text(), re.S)
    script = "".join(blocks).replace("tutorial", cluster.name)
    try:
        done = harness.call(*user, "bash", "-ec", script, cwd=public_folder, timeout=400,
                            env={"PATH": f"{programs}:{os.environ['PATH']}"})
    finally:
        harness.call(*user, programs / "lambdabed", "down", "--name", cluster.name)
    assert re.search(r"h1 +-> h2 +circuit.*h0 +-> h3 +uplink", done.stdout, re.S)
    results = json.loads((public_folder / "lab-comparison.json").read_text())
    verdicts = [json.loads((public_folder / "run.json").read_text())["fidelity"], *results["runs"]]
    assert [each["verdict"] for each in verdicts] == ["ok"] * 19
    assert re.search(r"critical path, .* s: \d+% waiting for s[01]-s2", done.stderr)
    assert re.search(r"=10Mbit plan=none .* waiting for s[01]-s2\n", done.stdout)
    assert re.search(r"=1Gbit plan=none .*% (waiting for|computing on) h\d", done.stdout)
    runs = results["runs"][:6]
    assert [run["bytes"]["optical"] > 0 for run in runs] == [False, True] * 3
    assert runs[1]["bytes"]["uplink"] < runs[0]["bytes"]["uplink"]
    assert results["summary"][1]["speed_up"] > 2
    assert "<svg" in (public_folder / "lab-comparison.svg").read_text()
    assert "<svg" in (public_folder / "lab.svg").read_text()
    with chromium.started() as browser:
        for page in "run.html", "fast.html", "lab-comparison.html":
            chromium.load(browser, public_folder / page)
            assert browser.find_elements("css selector", "figure svg")


@pytest.mark.long
def test_the_demo_ends_ok_for_an_ordinary_user(root, public_folder):
    user = [harness.AS_USER] if os.geteuid() == 0 else []
    programs = harness.copy_of_stage(public_folder) / "bin"
    demo = shutil.copy(harness.ROOT / "ci/demo", public_folder)
    shown = harness.call(*user, demo, programs, cwd=public_folder, timeout=400).stdout
    assert re.search(r"^verdict +ok +ok$", shown, re.M) and "agree, bit for bit" in shown
