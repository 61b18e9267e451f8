"""`make install` gives a tree that works where it was put."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def install(*variables):
    """`--assume-old` installs the build as it is, so that root does not build in a user's tree."""
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    subprocess.run(["make", "-C", ROOT, "--assume-old=all", "install", *variables],
                   env=environment, check=True, timeout=120)


@pytest.mark.skipif(os.geteuid() != 0, reason="a cluster needs root")
def test_a_prefix_with_spaces_runs_a_job(tmp_path):
    prefix = tmp_path / "my tools"
    install(f"PREFIX={prefix}")
    report = tmp_path / "report.json"
    job = subprocess.run(
        [prefix / "bin/lambdabed", "run", "star-2", "--report", report, "--",
         "mpirun", "-np", "2", "--mca", "btl", "self,lambda",
         prefix / "bin/lambdabed-poisson", "--size", "XS", "--iterations", "2", "--json"],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True, timeout=120)
    assert json.loads(job.stdout)["verified"]
    assert all(link["bytes"] > 0 for link in json.loads(report.read_text())["links"][:2])


def test_a_tree_staged_in_destdir_can_be_moved(tmp_path):
    install(f"DESTDIR={tmp_path / 'staging area'}", "PREFIX=/opt/lambdabed")
    moved = shutil.move(tmp_path / "staging area/opt/lambdabed", tmp_path / "moved")
    (moved / "share/lambdabed/topologies/star-2.yaml").rename(
        moved / "share/lambdabed/topologies/only-here.yaml")
    subprocess.run([moved / "bin/lambdabed", "validate", "only-here"], check=True, timeout=60)
