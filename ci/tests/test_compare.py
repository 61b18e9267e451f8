"""`compare` runs variants in turns, keeps each run, and refuses variants that would not differ."""

import csv
import json
import shutil
import signal
from xml.etree import ElementTree

import pytest

import harness

BRIEF = "lambdabed-pingpong --size 8 --iterations 1"
PING = ["mpirun", "-np", 2, "lambdabed-pingpong", "--size", "64KiB", "--iterations", 2]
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


def page_of(path):
    harness.lambdabed("report", path)
    return path.with_suffix(".html").read_text()


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def void_reasons(done):
    """For each variant; a void one has no speed-up."""
    rows = json.loads(done.stdout)["summary"]
    assert all(row["speed_up"] is None for row in rows if row["void"])
    return [" ".join(row["notes"]) if row["void"] else None for row in rows]


@pytest.fixture
def compare(lambdabed, root, tmp_path):
    return lambda *words, **options: lambdabed("compare", *words, cwd=tmp_path, **options)


@pytest.fixture
def star(tmp_path):
    return harness.topology_argument(
        "name: star\ntree: [{fanout: 2, rate: 100Mbit}]\ncpu: {speed: unlimited}", tmp_path)


def test_topology_values_and_parameters_reach_the_run(compare, star):
    results = json.loads(compare(star, "Tree.0.rate=10Mbit,50Mbit", "btl=self,tcp",
                                 "btl=self,lambda", "--repeats", 1, "--measure",
                                 "totals.0.median_us", "--better", "lower", "--json", "--", *PING,
                                 "--data", "zeros", "--json").stdout)
    runs = {run["variant"]: run for run in results["runs"]}
    assert list(runs) == [f"Tree.0.rate={rate} btl=self,{btl}" for rate in ("10Mbit", "50Mbit")
                          for btl in ("tcp", "lambda")]
    slow, packed, fast, _ = runs.values()
    for run, rate in (slow, 10e6), (fast, 50e6):
        line_time = (65536 * 1514 / 1448 + 1514) * 8 / rate
        assert 1 < run["value"] / 1e6 / line_time < 1.015  # with the rendezvous
    assert packed["bytes"]["host"] < 5e5 and fast["bytes"]["host"] > 1e6
    assert [run["verdict"] for run in runs.values()] == ["ok"] * 4
    assert results["summary"][1]["speed_up"] == pytest.approx(slow["value"] / packed["value"])
    assert not any(row["void"] for row in results["summary"])
    assert [" ".join(each) for each in (results, slow, results["summary"][0])] == [
        "format version experiment dilation summary runs dependencies repeats finished exact",
        "variant repeat value seconds verdict reasons bytes jobs void errors dilation report "
        "machine",
        "variant runs ok median min max published void notes against speed_up median_interval "
        "speed_up_interval in_series"]


def test_a_sweep_leaves_a_figure_a_column_for_each_key_and_its_reports(compare, tmp_path):
    (tmp_path / "t.yaml").write_text("tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]")
    (tmp_path / "c.svg").write_text("<svg>a topology</svg>")
    words = ["t.yaml", "tree.*.delay+env.D=1ms,2ms", "--pattern", "Loop time of ([0-9.e+-]+)",
             "--unit", "s", "--repeats", 2, "--output", "c", "--", "sh", "-c",
             "echo >>count; echo Loop time of ${D%ms}0$(wc -l <count)e-2 on 2 procs"]
    assert "c.svg is in the way" in compare(*words, status=2).stderr
    (tmp_path / "c.svg").unlink()
    done = compare(*words)
    assert done.stderr.count(" s left") == 3 and "0.51x (0.42 to 0.61)" in done.stdout
    rows = list(csv.DictReader((tmp_path / "c.csv").open()))
    assert [(row["tree.*.delay"], row["env.D"], row["value"]) for row in rows] == [
        ("1ms", "1ms", "1.01"), ("2ms", "2ms", "2.02"), ("2ms", "2ms", "2.03"),
        ("1ms", "1ms", "1.04")]
    for row in rows:
        links = json.loads((tmp_path / row["report"]).read_text())["topology"]["links"]
        assert [link["delay_seconds"] for link in links] == [int(row["env.D"][0]) / 1000] * 4
    texts = set(ElementTree.parse(tmp_path / "c.svg").getroot().itertext())
    assert {"Loop time (s)", "tree.*.delay+env.D (ms)", "speed-up (×)"} <= texts


def test_topology_files_and_shipped_names_are_varied_and_recorded(compare, lambdabed, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.yaml").write_text("tree: [{fanout: 3, rate: 1Gbit}]")
    (tmp_path / "sub/e.yaml").write_text(
        "run: 'true'\nrepeats: 1\nvary: {mtu: [9000], topology: [a.yaml, star-2]}")
    assert lambdabed("validate", tmp_path / "sub/e.yaml").stdout.splitlines()[2:] == [
        "  mtu=9000 topology=a.yaml: 3 hosts", "  mtu=9000 topology=star-2: 2 hosts"]
    words = ["topology=sub/a.yaml,star-2", "mtu=9000", "--repeats", 1, "--json", "--", "true"]
    results = json.loads(compare(*words).stdout)
    ran = [json.loads((tmp_path / run["report"]).read_text())["topology"]
           for run in results["runs"]]
    assert [(len(each["links"]), each["mtu"]) for each in ran] == [(3, 9000), (2, 9000)]
    (tmp_path / "sub/a.yaml").write_text("tree: [{fanout: 4, rate: 1Gbit}]")
    assert "'topologies.sub/a.yaml.tree.0.fanout' differs" in compare(*words, status=2).stderr
    (tmp_path / "again.yaml").write_text(json.dumps(results["experiment"]))
    assert "a.yaml mtu=9000: 3 hosts" in lambdabed("validate", tmp_path / "again.yaml").stdout


def test_plan_files_are_varied(compare, lambdabed, tmp_path):
    topology = harness.topology_argument("""
        tree: [{fanout: 1, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
        optical: {rate: 1Gbit, circuits: 1}""", tmp_path)
    lambdabed("run", topology, "--profile", "t.csv", "--", *PING, cwd=tmp_path)
    for circuits in 0, 1:
        (tmp_path / f"{circuits}.json").write_text(lambdabed(
            "plan", topology, "--traffic", "t.csv", "--circuits", circuits, "--json",
            cwd=tmp_path).stdout)
    (tmp_path / "e.yaml").write_text(json.dumps({
        "topology": str(topology), "run": list(map(str, PING)), "repeats": 1, "variants": [
            {"name": "none", "set": {"plan-file": "0.json"}},
            {"name": "one", "set": {"plan-file": "1.json"}},
            {"name": "unused", "set": {"plan-file": "1.json", "btl_lambda_path": "tree"}}]}))
    done = compare("e.yaml", "--json")
    assert [run["bytes"]["optical"] > 0 for run in json.loads(done.stdout)["runs"]] == [0, 1, 0]
    assert void_reasons(done) == [None, None, "no circuit of the plan carried a byte"]


@pytest.mark.parametrize("text, message", [
    ("topology: star-2\nvary: {mtu: [1500]}", "e.yaml:1:1: 'run' is missing"),
    ("run: x\nvary: {mtu: [1500]}", "has no 'topology'"),
    ("run: x\nvary: {topology: [star-3]}", "star-3: no such file or shipped topology"),
    ("run: x\ntopology: star-2\nvary: {tree.*.delay: [5]}", "variant 'tree.*.delay=5': delay"),
    ("run: x\ntopology: star-2\nvary: {mtu: [1500]}\ntrace: t.json", "e.yaml:4:8: trace: write"),
    ("run: x\ntopology: star-2\nvary: {mtu: [1500]}\npattern: t", "has no group"),
    ("run: x\ntopology: star-2\nvary: {datapath: [auto, kernl]}", "no datapath 'kernl'"),
    ("run: x\ntopology: hybrid-16\nvary: {plan: [balanced], traffic: [t.csv]}", "t.csv: No such"),
    ("run: x\ntopology: tree-16\nvary: {tree.1.delay: [1us, 2us], tree.*.delay: [3us]}",
     "tree.1.delay changes nothing"),
    ("run: x\ntopology: star-2\nvary: {env.A+env.B: [1, 2], env.A: [3]}", "is given twice"),
])
def test_validate_finds_the_faults_of_an_experiment(lambdabed, tmp_path, text, message):
    (tmp_path / "e.yaml").write_text(text)
    assert message in lambdabed("validate", "e.yaml", cwd=tmp_path, status=2).stderr


def test_a_key_may_follow_a_more_general_one(lambdabed, tmp_path):
    (tmp_path / "e.yaml").write_text(
        "run: x\ntopology: tree-16\nvary: {tree.*.delay: [1us, 3us], tree.1.delay: [3us]}")
    assert "2 variants" in lambdabed("validate", "e.yaml", cwd=tmp_path).stdout


def test_a_fresh_comparison_keeps_the_runs_of_an_earlier_one(compare, tmp_path):
    for name in "c.runs/001", "c.runs/002", "c.runs.1":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "output.txt").write_text(name)
    done = compare("star-2", "env.N=1", "--repeats", 1, "--output", "c", "--", "echo", "new")
    assert "an earlier comparison are now in c.runs.2" in done.stderr
    assert {str(path.parent.relative_to(tmp_path)): path.read_text()
            for path in tmp_path.rglob("output.txt")} == {
        "c.runs/001": "new\n", "c.runs.1": "c.runs.1",
        "c.runs.2/001": "c.runs/001", "c.runs.2/002": "c.runs/002"}


def test_a_slower_processor_takes_longer_in_proportion(compare):
    """The wide bound is for measured computation; without any, only the links are left."""
    done = compare("star-2", "cpu.speed=0.01,0.1,unlimited", "--repeats", 1, "--json", "--",
                   "mpirun", "-np", 1, "lambdabed-poisson", "--size", "XS", "--iterations", 20)
    slow, fast, free = (row["median"] for row in json.loads(done.stdout)["summary"])
    assert 5 < slow / fast < 20 and free < fast / 100


def test_the_seed_decides_a_lossy_run_and_the_dilation_does_not(compare, star, tmp_path):
    words = [star, "tree.0.loss=2%", "seed=1,2", "btl_lambda_compress=off", "--output", "c"]
    first = compare(*words, "--repeats", 1, "--", *PING)
    assert "dilation" not in first.stdout + page_of(tmp_path / "c.json")
    again = compare(*words, "--repeats", 2, "--dilation", 1.5, "--json", "--", *PING)
    assert "going on after the 2 runs" in again.stderr
    one, two = json.loads(again.stdout)["summary"]
    assert (one["ok"], two["ok"]) == (2, 2)
    assert one["min"] == one["max"] != two["min"] == two["max"]
    rows = csv.DictReader((tmp_path / "c.csv").open())
    assert [row["dilation"] for row in rows] == ["1", "1", "1.5", "1.5"]


def test_a_plan_that_needs_traffic_gets_a_profile(compare, tmp_path):
    topology = harness.topology_argument("""
        tree: [{fanout: 1, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
        optical: {rate: 1Gbit, circuits: 1}""", tmp_path)
    done = compare(topology, "plan=none,switch", "--repeats", 1, "--json", "--", *PING)
    results = json.loads(done.stdout)
    assert [run["bytes"]["optical"] > 25e4 for run in results["runs"]] == [0, 1]
    assert not any(row["void"] for row in results["summary"])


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
    stopped = compare("e.yaml", status=1).stderr
    assert "variant 'second' (the earlier runs are kept)" in stopped
    assert "unfinished, with 2 of 6 runs" in stopped
    assert "unfinished, with 2 of 6 runs" in page_of(tmp_path / "counting-comparison.json")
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
    assert "something other" in compare("e.yaml", "--better", "lower", status=2).stderr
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


def test_a_job_that_never_started_is_a_failure_and_is_tried_again(compare, tmp_path):
    words = ["star-2", "env.N=3,2", "--repeats", 1, "--output", "c", "--", "sh", "-c",
             f"echo $N >>order; mpirun -np $N {BRIEF} | tee out.txt"]
    done = compare(*words, status=1)
    assert "variant 'env.N=3' failed" in done.stderr and "not enough slots" in done.stderr
    assert done.stdout.splitlines()[2].split() == "env.N=3 - - - 0 of 1 ok".split()
    results = json.loads((tmp_path / "c.json").read_text())
    assert [run["verdict"] for run in results["runs"]] == ["failed", "ok"]
    assert [row["speed_up"] for row in results["summary"]] == [None, None]
    assert "not enough slots" in page_of(tmp_path / "c.json")
    compare(*words, status=1)
    assert (tmp_path / "order").read_text().split() == ["3", "2", "3"]


def test_a_run_without_a_result_shows_its_error_output(compare):
    done = compare("star-2", "mtu=1500", "--measure", "x", "--better", "lower", "--", "sh", "-c",
                   "echo no licence >&2", status=2)
    assert "| no licence" in done.stderr and "no JSON object" in done.stderr


def test_a_changed_set_up_is_refused_and_the_results_are_kept(compare, tmp_path):
    """The program and the input have names that only the ranks' records can tell."""
    def resume(status, changes=None, repeats=2):
        env = {"HOME": str(tmp_path), "COUNT": "1", "OMPI_MCA_btl_lambda_spin": "1ms"}
        return compare("star-2", "mtu=1500", "--repeats", repeats, "--output", "c", "--",
                       "./outer.sh", env=env | (changes or {}), status=status).stderr

    shutil.copy(harness.STAGE / "bin/lambdabed-poisson", tmp_path / "solver-1")
    shutil.copy(harness.ROOT / "ci/tests/released/checkpoint.field", tmp_path / "1.field")
    write_script(tmp_path / "outer.sh", "# see notes\n./inner.sh | tee log")
    write_script(tmp_path / "inner.sh",
                 "mpirun -np 2 ./solver-$COUNT --grid 9x9x9 --load $COUNT.field --iterations 1")
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / "log").touch()
    (tmp_path / "notes").touch()
    resume(0, repeats=1)
    kept = (tmp_path / "c.json").read_text()
    assert json.loads(kept)["dependencies"]["variables"]["OMPI_MCA_btl_lambda_spin"] == "1ms"

    others = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_lambda_spin": "0", "COUNT": "2"}
    for name, value in others.items():
        assert f"the variable {name} " in resume(2, {name: value})
    for name in "outer.sh", "inner.sh", "solver-1", "1.field":
        content = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(content + b"\n")
        assert f"the file ./{name} has changed" in resume(2, repeats=1)
        (tmp_path / name).write_bytes(content)
    (tmp_path / ".openmpi/mca-params.conf").write_text("btl_lambda_compress = off\n")
    assert "mca-params.conf is new" in resume(2)
    (tmp_path / ".openmpi/mca-params.conf").unlink()
    assert (tmp_path / "c.json").read_text() == kept
    (tmp_path / "c.json").write_text(json.dumps(json.loads(kept) | {"version": "0.0.1"}))
    assert "its runs are of lambdabed 0.0.1" in resume(2)
    (tmp_path / "c.json").write_text(kept.replace('"verdict"', '"judged"'))
    assert "c.json is damaged: 'runs[0].verdict' is missing; remove it" in resume(2)

    (tmp_path / "c.json").write_text(kept)
    (tmp_path / "log").write_text("an output may change")
    (tmp_path / "notes").write_text("and so may what a comment names")
    assert "going on after the 1 runs" in resume(0, {"UNRELATED": "1"})


@pytest.mark.long
def test_a_program_that_the_runs_build_must_come_out_the_same(compare, tmp_path):
    write_script(tmp_path / "job.sh", f"""cp {harness.STAGE}/bin/lambdabed-pingpong built
        echo $FLAVOUR >>built; cat edit* >>built; mpirun -np 2 ./built --size 8 --iterations 1""")
    words = ["star-2", "env.FLAVOUR=a,b", "--output", "c", "--repeats"]
    compare(*words, 1, "--", "./job.sh")
    (tmp_path / "edit1").write_text("a change to its source")
    refused = compare(*words, 2, "--", "./job.sh", status=2).stderr
    assert "./built is not one that this variant ran before" in refused
    assert len(json.loads((tmp_path / "c.json").read_text())["runs"]) == 2


def test_a_changed_traffic_file_is_refused(compare, tmp_path):
    released = harness.ROOT / "ci/tests/released"
    traffic = shutil.copy(released / "traffic.csv", tmp_path / "t.csv")
    words = [released / "topology-hybrid.yaml", "traffic=t.csv", "--repeats", 1, "--json",
             "--", "true"]
    assert void_reasons(compare(*words)) == ["no circuit carried a byte"]
    traffic.write_text(traffic.read_text() + "0,3,9999,1,1\n")
    assert "t.csv has changed" in compare(*words, status=2).stderr


def test_a_parameter_that_a_script_overrides_is_void(compare, tmp_path):
    write_script(tmp_path / "job.sh", f"mpirun --mca btl_lambda_compress off -np 2 {BRIEF}")
    done = compare("star-2", "btl_lambda_compress=off,auto", "--repeats", 1, "--output", "c",
                   "--json", "--", "./job.sh")
    reason = "btl_lambda_compress was overridden: ranks ran with 'off', not 'auto'"
    assert void_reasons(done) == [None, reason]
    assert [row["void"] for row in csv.DictReader((tmp_path / "c.csv").open())] == ["", reason]
    assert "was overridden" in page_of(tmp_path / "c.json")


# Open MPI 5's launcher takes no variable of the ranks' prefix.
OF_THE_LAUNCHER = ({"env.PRTE_MCA_rmaps_default_mapping_policy": "node"} if harness.OPEN_MPI_5
                   else {"rmaps_base_oversubscribe": "1"})


@pytest.mark.parametrize("launcher, settings, reason", [
    ("mpirun", {"btl": "self,tcp", "btl_lambda_compress": "off"}, "btl_lambda_compress had no"),
    ("mpirun", {"btl": "self,tcp,lambda", "btl_tcp_sndbuf": "64k"}, "btl_tcp_sndbuf had no"),
    ("mpirun", {"coll_tuned_bcast_algorithm": "1"}, "coll_tuned_use_dynamic_rules was off"),
    ("mpirun", {"quantum": "10ms"}, "no job was submitted"),
    ("unset OMPI_MCA_btl; mpirun", {"env.OMPI_MCA_btl": "self,tcp"}, "btl was unset"),
    ("mpirun", {"btl": "self,tcp", "btl_tcp_sndbuf": "64k", **OF_THE_LAUNCHER,
                "coll_tuned_use_dynamic_rules": "1", "coll_tuned_bcast_algorithm": "1"}, None),
    ("lambdabed submit", {"quantum": "10ms", "btl_lambda_compress": "off"}, None),
])
def test_a_setting_is_void_unless_the_run_used_it(compare, tmp_path, launcher, settings, reason):
    (tmp_path / "e.yaml").write_text(json.dumps({
        "topology": "star-2", "repeats": 1, "run": f"{launcher} -n 2 {BRIEF}",
        "variants": [{"name": "it", "set": settings}]}))
    [found] = void_reasons(compare("e.yaml", "--json"))
    assert reason in found if reason else found is None


@pytest.mark.parametrize("words, message", [
    (["btl_lambda_compres=off,auto"], "but one called btl_lambda_compress"),
    (["btl=tcp,lambda", "--", "mpirun", "--mca", "btl", "self,tcp"], "own --mca would win"),
    (["btl=tcp,lambda", "--", "sh", "-c", "mpirun -gmca  'btl' tcp"], "own --mca would win"),
    (["btl=tcp,lambda", "--", "env", "OMPI_MCA_btl=tcp", "mpirun"], "own --mca would win"),
    (["btl_tcp_sndbuf=4k, banana"], "'banana' is no whole number"),
    (["plan=none,online"], "without circuits this changes nothing"),
    (["tree.0.rate=1Gbit,100"], "variant 'tree.0.rate=100': rate: '100' has no unit"),
    (["tree.1.rate=1Gbit"], "no place in a list of 1"),
    (["cpu.speed=1,fast"], "variant 'cpu.speed=fast': speed: 'fast' is not a speed"),
    (["cpu.hosts.h2=0.5"], "there is no host 'h2'"),
    (["mtu=1500", "--dilation", "0.5"], "--dilation: '0.5'"),
    (["plan=none,none"], "two variants are called"),
    (["plan=none,best"], "variant 'plan=best'"),
    (["plan"], "is not KEY=VALUE"),
    ([], "nothing varies"),
    (["mtu=1500", "--measure", "x"], "give --better"),
    (["mtu=1500", "--pattern", "(x)", "--unit", "Mflop/s"], "give --better"),
    (["mtu=1500", "--pattern", "(x)", "--measure", "x"], "keep one"),
    (["mtu=1500", "--unit", "ms"], "the jobs' time is in seconds"),
    (["mtu=1500", "--jobs", "0"], "--jobs: '0' is not"),
    (["links.*.delay=1ms"], "the topology has no list there"),
    (["topology=star-2,nowhere.yaml"], "nowhere.yaml: no such file"),
    (["plan-file=nowhere.json"], "variant 'plan-file=nowhere.json': nowhere.json"),
    (["plan-file=p.json", "plan=none"], "plan-file is a whole plan"),
])
def test_a_bad_comparison_runs_nothing(lambdabed, tmp_path, words, message):
    words = words if "--" in words else [*words, "--", "touch", "ran"]
    assert message in lambdabed("compare", "star-2", *words, cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", sorted(p.stem for p in harness.ROOT.glob("experiments/*.yaml")))
def test_a_shipped_experiment_is_sound(lambdabed, name):
    assert f"{name} is a valid experiment" in lambdabed("validate", name).stdout


def test_the_names_of_the_rival_networks_state_their_true_ports(lambdabed, tmp_path):
    experiment = json.loads(lambdabed("validate", "--json", "networks").stdout)
    for variant in experiment["variants"]:
        path = tmp_path / "t.yaml"
        path.write_text(json.dumps(experiment["topologies"][variant["set"]["topology"]]))
        ports = json.loads(lambdabed("validate", "--json", path).stdout)["ports"]
        assert variant["name"].endswith(f", {ports['electrical']} + {ports['optical']}")
