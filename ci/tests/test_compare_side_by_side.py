"""With `--jobs`, runs side by side give what they would give alone."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

import harness

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2,
                                reason="runs side by side need a processor each")

PRINTED = ["--pattern", "^got (.*)", "--better", "lower", "--output", "c", "--repeats", 1]


def values_in(folder):
    return [run["value"] for run in json.loads((folder / "c.json").read_text())["runs"]]


def test_the_results_are_those_of_one_run_at_a_time(lambdabed, root, tmp_path):
    topology = harness.topology_argument(
        "tree: [{fanout: 2, rate: 100Mbit, loss: 2%}]\ncpu: {speed: unlimited}", tmp_path)
    alone, together = (json.loads(lambdabed(
        "compare", topology, "seed=1,2", "btl_lambda_compress=off", "--repeats", 1, "--jobs", jobs,
        "--output", jobs, "--json", "--", "mpirun", "lambdabed-pingpong", "--size", "64KiB",
        "--iterations", 2, cwd=tmp_path).stdout)["summary"] for jobs in (1, 2))
    assert alone == together and alone[0]["median"] != alone[1]["median"] and alone[1]["ok"] == 1


def test_runs_that_write_the_same_file_each_keep_their_own(lambdabed, real_root, public_folder):
    """They meet outside the current folder, after both have written and before either reads."""
    work = public_folder / "work"
    work.mkdir()
    (work / "out").write_text("got 0\n")
    for path in work, work / "out":
        os.chown(path, harness.STRANGER, harness.STRANGER)
    script = """echo got $N >>out; chmod 600 out; touch ../$N
        until test -e ../1 -a -e ../2; do sleep 0.05; done; cat out"""
    lambdabed("compare", "star-2", "env.N=1,2", "--jobs", 2, *PRINTED, "--", "sh", "-ec", script,
              cwd=work, env={"SUDO_UID": str(harness.STRANGER)})
    assert values_in(work) == [1, 2] and (work / "out").read_text() == "got 0\n"
    assert (work / "c.runs/002/files/out").read_text() == "got 0\ngot 2\n"
    assert {path.stat().st_uid for path in work.rglob("*")} == {harness.STRANGER}


def test_a_run_with_none_beside_it_is_private_too(lambdabed, root, tmp_path):
    (tmp_path / "out").write_text("mine")
    lambdabed("compare", "star-2", "env.N=1", "--jobs", 2, *PRINTED, "--", "sh", "-c",
              "echo got $N | tee out", cwd=tmp_path)
    assert (tmp_path / "out").read_text() == "mine"
    assert (tmp_path / "c.runs/001/files/out").read_text() == "got 1\n"


def test_a_file_that_cannot_be_kept_costs_no_other_nor_the_result(
        lambdabed, real_root, public_folder):
    os.chown(public_folder, harness.STRANGER, harness.STRANGER)
    done = lambdabed("compare", "star-2", "env.N=1", "--jobs", 2, *PRINTED, "--", "sh", "-c",
                     "echo got $N | tee a shut z; chmod 0 shut", cwd=public_folder, status=1,
                     env={"SUDO_UID": str(harness.STRANGER)})
    assert "files/shut: Permission denied" in done.stderr and values_in(public_folder) == [1]
    assert sorted(os.listdir(public_folder / "c.runs/001/files")) == ["a", "z"]


def test_the_clusters_state_is_never_private(lambdabed, root, tmp_path):
    done = lambdabed("compare", "star-2", "env.N=1,2", "--jobs", 2, "--output", tmp_path / "c",
                     "--", "true", cwd=harness.STATE.parent, status=2)
    assert f"all clusters must share {harness.STATE}" in done.stderr


def test_an_error_keeps_the_runs_before_it_and_an_interruption_ends_all(lambdabed, root, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    script = """echo $LAMBDABED_CLUSTER >../new$N; mv ../new$N ../began$N
        test $N != 1 || until test -e ../began$((N + 1)); do sleep 0.05; done
        test ! -e ../fail$N; while test -e ../hold$N; do sleep 0.05; done; echo got $N"""
    words = ["compare", "star-2", "env.N=1,2,3", "--jobs", 2, *PRINTED, "--", "sh", "-ec", script]
    (tmp_path / "fail2").touch()
    assert "variant 'env.N=2' (the earlier runs" in lambdabed(*words, cwd=work, status=1).stderr
    assert values_in(work) == [1]
    assert sorted(os.listdir(work / "c.runs")) == ["001", "002-unfinished"]

    (tmp_path / "fail2").rename(tmp_path / "hold2")
    (tmp_path / "hold3").touch()
    began = [tmp_path / "began2", tmp_path / "began3"]
    for path in began:
        path.unlink(missing_ok=True)
    with harness.background(*words, cwd=work) as starter:
        try:
            harness.wait_until(lambda: all(map(Path.exists, began)), "both runs", harness.TIMEOUT)
        finally:
            starter.send_signal(signal.SIGINT)
    clusters = [harness.STATE / path.read_text().strip() for path in began]
    harness.wait_until(lambda: not any(map(Path.exists, clusters)), "the clusters are gone")

    for path in tmp_path.glob("hold?"):
        path.unlink()
    assert "going on after the 1 runs" in lambdabed(*words, cwd=work).stderr
    assert values_in(work) == [1, 2, 3]
    assert sorted(os.listdir(work / "c.runs")) == ["001", "002", "003"]


def test_a_program_built_in_private_must_come_out_the_same(lambdabed, root, tmp_path):
    script = f"""cp {harness.STAGE}/bin/lambdabed-pingpong built; echo $$ $LAMBDABED_CLUSTER >>built
        mpirun ./built --size 8 --iterations 1"""
    done = lambdabed("compare", "star-2", "mtu=1500", "--repeats", 2, "--jobs", 2, "--", "sh",
                     "-ec", script, cwd=tmp_path, status=2)
    assert "./built is not one that this variant ran before" in done.stderr


def test_traces_are_kept_and_each_row_ends_with_its_greatest_part(lambdabed, root, tmp_path):
    (tmp_path / "e.yaml").write_text("""
        topology: {tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]}
        run: mpirun --mca btl self,tcp lambdabed-pingpong --size 64KiB --iterations 2
        vary: {tree.0.rate: [10Mbit, 1Gbit], tree.1.rate: [20Mbit]}
        repeats: 1
        trace: true""")
    table = lambdabed("compare", "e.yaml", "--jobs", 2, "--output", "c", cwd=tmp_path).stdout
    slow_hosts, slow_uplinks = table.splitlines()[2:]
    assert re.search(r"% waiting for h\d-s\d$", slow_hosts)
    assert re.search(r"% waiting for s\d-s\d$", slow_uplinks)
    for run in json.loads((tmp_path / "c.json").read_text())["runs"]:
        events = json.loads((tmp_path / run["trace"]).read_text())["traceEvents"]
        assert "MPI_Recv" in {event.get("name") for event in events}
