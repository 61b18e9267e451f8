"""`make install` gives a tree that works where it was put."""

import json
import shutil

import harness


def install(*variables):
    """Installs the build as it is, so that root compiles nothing in a user's folder."""
    harness.call("make", "-C", harness.ROOT, "--assume-old=all", "install", *variables,
                 env={"MAKEFLAGS": ""})


def test_a_prefix_with_spaces_runs_a_job_over_the_btl(root, tmp_path):
    programs = tmp_path / "my tools" / "bin"
    install(f"PREFIX={programs.parent}")
    job = harness.call(programs / "lambdabed", "run", "star-2", "--",
                       "mpirun", "-np", "2", "--mca", "btl", "self,lambda",
                       programs / "lambdabed-poisson", "--size", "XS", "--json")
    result = json.loads(job.stdout)
    assert result["ranks"] == 2 and result["verified"]


def test_a_tree_staged_in_destdir_can_be_moved(tmp_path):
    install(f"DESTDIR={tmp_path / 'staging area'}", "PREFIX=/opt/lambdabed")
    moved = shutil.move(tmp_path / "staging area/opt/lambdabed", tmp_path / "moved")
    shipped = moved / "share/lambdabed/topologies"
    (shipped / "star-2.yaml").rename(shipped / "only-here.yaml")
    assert "star-2" in harness.call(moved / "bin/lambdabed", "validate", "only-here").stdout
