"""`compare` runs variants in turns, keeps each run, and refuses variants that would not differ."""

import csv
import json
import signal

import pytest

import harness

PING = ["mpirun", "-np", 2, "lambdabed-pingpong", "--size", "256KiB", "--iterations", 2]
# Each variant's numbers are fixed, and each run is noted.
COUNTING = """
name: counting
topology: {tree: [{fanout: 1, rate: 1Gbit}]}
run: >-
  echo $WHO >>order; test ! -e fail; n=$(grep -c $WHO order);
  while test -e hold$n; do sleep 0.1; done;
  echo chatter; echo "{\\"a\\": [{\\"b\\": $((BASE * n * n))}]}"; test ! -e fail
measure: a.0.b
better: higher
variants:
  - {name: '=first, "one"', set: {env.WHO: x, env.BASE: 1}, published: <many>}
  - {name: second, set: {env.WHO: y, env.BASE: 3}}
"""


@pytest.fixture
def compare(lambdabed, root, tmp_path):
    return lambda *words, **options: lambdabed("compare", *words, cwd=tmp_path, **options)


def test_topology_values_and_parameters_reach_the_run(compare):
    results = json.loads(compare("star-2", "Tree.0.rate=10Mbit,50Mbit", "btl=self,tcp",
                                 "btl=self,lambda", "--repeats", 1, "--json", "--", *PING,
                                 "--data", "zeros").stdout)
    runs = {run["variant"]: run for run in results["runs"]}
    assert list(runs) == [f"Tree.0.rate={rate} btl=self,{btl}" for rate in ("10Mbit", "50Mbit")
                          for btl in ("tcp", "lambda")]
    slow, packed, fast, _ = runs.values()
    assert slow["value"] > 8 * 8 * 262144 / 1e7 > 0.3 > packed["bytes"]["host"] / 1e7
    assert fast["bytes"]["host"] > 4e6
    assert results["summary"][1]["speed_up"] == pytest.approx(slow["value"] / packed["value"])


def test_a_plan_that_needs_traffic_gets_a_profile(compare, tmp_path):
    topology = harness.topology_argument("""
        tree: [{fanout: 1, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
        optical: {rate: 1Gbit, circuits: 1}""", tmp_path)
    done = compare(topology, "plan=none,switch", "--repeats", 1, "--json", "--", *PING)
    assert [run["bytes"]["optical"] > 1e6 for run in json.loads(done.stdout)["runs"]] == [0, 1]


@pytest.mark.long
def test_runs_take_turns_and_go_on_after_an_interruption_or_a_failure(compare, tmp_path):
    (tmp_path / "e.yaml").write_text(COUNTING)
    (tmp_path / "hold2").touch()
    first = harness.background("compare", "e.yaml", cwd=tmp_path)
    order = tmp_path / "order"
    harness.wait_until(lambda: order.exists() and len(order.read_text()) == 6, "the third run")
    first.send_signal(signal.SIGKILL)
    assert "run 3 of 6: second" in first.communicate(timeout=30)[1]
    (tmp_path / "hold2").rename(tmp_path / "fail")
    assert "variant 'second' (the earlier runs are kept)" in compare("e.yaml", status=1).stderr
    (tmp_path / "fail").unlink()
    order.write_text("x\ny\n")

    done = compare("e.yaml", "--timeout", 100)
    assert "going on after the 2 runs" in done.stderr and order.read_text().split() == [*"xyyxxy"]
    assert done.stdout.splitlines()[-1].split()[:6] == ["second", "12", "3", "to", "27", "3.00x"]
    assert "published: <many>" in done.stdout
    rows = list(csv.DictReader((tmp_path / "counting-comparison.csv").open()))
    assert [(row["variant"], row["value"]) for row in rows[:2]] == [("'=first, \"one\"", "1"),
                                                                    ("second", "3")]
    assert "has all of these runs already" in compare("e.yaml").stderr
    assert "something other" in compare("e.yaml", "--dilation", 2, status=2).stderr
    assert "give --better" in compare("e.yaml", "--measure", "other", status=2).stderr
    assert len(order.read_text().split()) == 6
    (tmp_path / "e.yaml").write_text(COUNTING.replace("fanout: 1", "fanout: 1, Fanout: 2"))
    assert "e.yaml:3:31: 'Fanout' is given twice" in compare("e.yaml", status=2).stderr


def test_a_run_that_missed_its_event_is_not_ok(compare, tmp_path):
    topology = harness.topology_argument(
        "tree: [{fanout: 2, rate: 100Mbit}]\nevents: [{at: 1h, kill: s0}]", tmp_path)
    done = compare(topology, "mtu=1500", "--repeats", 1, "--json", "--", *PING)
    assert json.loads(done.stdout)["runs"][0]["verdict"] == "unchecked"
    assert "the jobs ended first" in done.stderr


@pytest.mark.parametrize("words, complaint", [
    (["btl_lambda_compres=off,auto"], "but one called btl_lambda_compress"),
    (["btl=tcp,lambda", "--", "mpirun", "--mca", "btl", "self,tcp"], "own --mca would win"),
    (["btl=tcp,lambda", "--", "sh", "-c", "mpirun -gmca  'btl' tcp"], "own --mca would win"),
    (["btl=tcp,lambda", "--", "env", "OMPI_MCA_btl=tcp", "mpirun"], "own --mca would win"),
    (["btl_tcp_sndbuf=4k, banana"], "'banana' is no whole number"),
    (["plan=none,online"], "without circuits this changes nothing"),
    (["tree.0.rate=1Gbit,100"], "variant 'tree.0.rate=100': rate: '100' has no unit"),
    (["tree.1.rate=1Gbit"], "no place in a list of 1"),
    (["dilation=1,2"], "only at one dilation"),
    (["plan=none,none"], "two variants are called"),
    (["plan=none,best"], "variant 'plan=best'"),
    (["plan"], "is not KEY=VALUE"),
    ([], "nothing varies"),
    (["mtu=1500", "--measure", "x"], "give --better"),
])
def test_a_bad_comparison_runs_nothing(lambdabed, tmp_path, words, complaint):
    words = words if "--" in words else [*words, "--", "touch", "ran"]
    assert complaint in lambdabed("compare", "star-2", *words, cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", sorted(p.stem for p in harness.ROOT.glob("experiments/*.yaml")))
def test_a_shipped_experiment_is_sound(root, public_folder, name):
    """All is checked before the first run, which a user without root does not get to."""
    prefix = harness.copy_of_stage(public_folder)
    done = harness.call(*harness.as_user(harness.STRANGER), prefix / "bin/lambdabed", "compare",
                        name, cwd=public_folder, status=1)
    assert "needs root" in done.stderr
