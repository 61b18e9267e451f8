"""`check` passes what is right, and fails a network that is not what its file says."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest

import harness

# hybrid-1024 needs more memory and time than a test may take. The benchmarks run it.
SHIPPED = sorted({path.stem for path in harness.ROOT.glob("topologies/*.yaml")} - {"hybrid-1024"})
EVERYTHING = """
tree: [{fanout: 2, rate: 20Mbit}, {fanout: 2, rate: 10Mbit}]
optical: {rate: 30Mbit, circuits: 1, connect: [[h1, h2]]}
awg: {}
"""


def cases(done, outcome):
    [suite] = json.loads(done.stdout)["suites"]
    return {(case["group"], case["name"]): case for case in suite["cases"]
            if case["outcome"] == outcome}


def check_file(folder, text, *words, **options):
    return harness.lambdabed("check", harness.topology_argument(text, folder), *words, **options)


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.long] * name.endswith(("16", "64"))) for name in SHIPPED])
def test_a_shipped_topology_passes(root, name):
    done = harness.lambdabed("check", name, "--json", timeout=300)
    model = json.loads(harness.lambdabed("validate", name, "--json").stdout)
    groups = [group for group, _ in cases(done, "passed")]
    shaped = [link for link in model["links"] if link["kind"] in ("host", "uplink", "direct")]
    assert cases(done, "skipped") == {}
    assert groups.count("rates") == 2 * len(shaped)
    assert min(groups.count("reachability"), groups.count("delays")) >= len(model["hosts"])
    optical = model["optical"] or {}
    has_schedule = "schedule" in optical
    has_circuits = bool(optical) and not has_schedule
    assert groups.count("optical isolation") == model["ports"]["optical"] * has_circuits
    assert groups.count("circuits' set-up") == has_circuits * (3 if name == "hfast-16" else 1)
    assert groups.count("circuits' rates") == groups.count("circuits' delays")
    assert groups.count("circuits' rates") >= 2 * has_circuits
    assert (groups.count("schedule") > len(model["hosts"])) == has_schedule
    assert groups.count("slices' rates") == 3 * has_schedule
    assert groups.count("ring order") == (len(model["hosts"]) - 1) * bool(model["awg"])


@pytest.mark.parametrize("impairment", ["delay: 10ms", "queue: 1514B", "loss: 2%",
                                        "delay: 1ms, jitter: 50us"])
def test_an_impaired_link_is_measured_too(root, tmp_path, impairment):
    done = check_file(tmp_path, "tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 40Mbit, %s}]"
                      % impairment, "--json")
    assert cases(done, "skipped") == {}
    assert [group for group, _ in cases(done, "passed")].count("rates") == 12


def test_a_link_that_cannot_be_filled_is_skipped_and_says_why(root, tmp_path):
    done = check_file(tmp_path, "tree: [{fanout: 1, rate: 10Mbit}, {fanout: 2, rate: 1Gbit}]")
    assert "ok    rates: 4 passed, 4 skipped" in done.stdout
    assert "because   the routes cannot bring enough to fill it" in done.stdout


def add_flows(cluster, switch, *flows):
    [found] = [each for each in cluster.status()["switches"] if each["name"] == switch]
    for flow in flows:
        harness.call("ovs-ofctl", "-O", "OpenFlow13", "add-flow",
                     f"unix:{found['management_socket']}", f"priority=1000,{flow}")


def test_a_rate_that_is_half_a_percent_off_and_miswired_optics_fail(up):
    cluster = up(EVERYTHING)
    cluster.verb("link", "s0-s2", "--rate", "9.95Mbit")
    add_flows(cluster, "o0", "in_port=1,actions=output:4")
    add_flows(cluster, "a0", *(f"in_port={a},actions=output:{b}" for a, b in ["13", "32", "24"]))
    failed = cases(cluster.verb("check", "--json", status=1), "failed")
    assert {name for name in failed if name[0] != "delays"} == {
        *(("rates", f"{link}, towards {end}") for link in ("s0-s2", "s1-s2")
          for end in link.split("-")),
        ("optical isolation", "h3-o0"), ("ring order", "h0 to h1"), ("ring order", "h0 to h2")}
    case = failed["rates", "s0-s2, towards s2"]
    assert case["expected"].startswith("9.9899") and case["observed"].startswith("9.95")


def test_a_network_that_was_changed_no_longer_matches_its_file(up):
    cluster = up(EVERYTHING)
    cluster.verb("circuit", "del", "h1", "h2")
    cluster.verb("awg", "tune", "h0,h2,h1,h3")
    assert set(cases(cluster.verb("check", "--json", status=1), "failed")) == {
        ("circuits' set-up", "h1 and h2"), ("ring order", "the tuning")}


def test_a_delay_hides_no_fast_link_and_is_checked_to_nanoseconds(up):
    cluster = up("hosts: 2\nlinks: [{between: [h0, h1], rate: 10Mbit, delay: 1ms}]")
    delays = {("delays", "h0 to h1"), ("delays", "h1 to h0")}
    cluster.verb("link", "h0-h1", "--delay", "1000005ns")
    failed = cases(cluster.verb("check", "--json", status=1), "failed")
    assert {name: case["observed"] for name, case in failed.items()} == dict.fromkeys(
        delays, "2.000005 ms")  # with 1,250 bytes
    cluster.verb("link", "h0-h1", "--rate", "unlimited")
    assert set(cases(cluster.verb("check", "--json", status=1), "failed")) == delays | {
        ("rates", "h0-h1, towards h0"), ("rates", "h0-h1, towards h1")}


@pytest.mark.parametrize("words", [["check", "star-2", "--junit"],
                                   ["graph", "star-2", "--format", "svg", "--output"]])
def test_no_topology_is_overwritten_by_a_mistyped_option(lambdabed, tmp_path, words):
    (tmp_path / "a.yaml").write_text(EVERYTHING)
    assert "would replace" in lambdabed(*words, tmp_path / "a.yaml", status=2).stderr
    assert (tmp_path / "a.yaml").read_text() == EVERYTHING


def test_a_running_cluster_skips_its_jobs_and_says_so_in_junit(up, tmp_path):
    cluster = up("tree: [{fanout: 2, rate: 1Gbit}]\nexpect: [{name: job, run: 'false'}]")
    cluster.verb("check", "--junit", tmp_path / "results.xml")
    [suite] = ElementTree.parse(tmp_path / "results.xml").getroot()
    assert (suite.get("skipped"), suite.get("failures")) == ("1", "0")
    assert [case.get("name") for case in suite if case[0].tag == "skipped"] == ["job"]


def test_a_file_from_a_pipe_serves_its_jobs_too(root):
    text = "tree: [{fanout: 1, rate: 1Gbit}]\nexpect: [{name: job, run: echo hello, output: hello}]"
    assert ("jobs", "job: output 1") in cases(
        harness.lambdabed("check", "/dev/stdin", "--json", input=text), "passed")


def test_bytes_on_links_that_are_not_there_are_refused(root, tmp_path):
    text = "tree: [{fanout: 2, rate: 1Gbit}]\nexpect: [{run: x, bytes: {uplink: {max: 1kB}}}]"
    assert "no uplink links" in check_file(tmp_path, text, status=2).stderr


def test_a_miswired_switch_fails(up):
    cluster = up("star-4")
    add_flows(cluster, "s0", "ip,nw_dst=10.0.0.3,actions=output:4")
    text = cluster.verb("check", status=1).stdout
    assert re.search(r"failed: h1 to h2\n +expected .* TCP.*\n +observed +no connection", text)
    assert "FAIL  reachability: 2 passed, 2 failed" in text


def test_the_manuals_example_passes(root, tmp_path):
    manual = (harness.ROOT / "docs" / "check.md").read_text()
    done = check_file(tmp_path, manual.split("```yaml\n")[1].split("```")[0], "--json")
    passed = cases(done, "passed")
    assert cases(done, "skipped") == {}
    assert [group for group, _ in passed].count("pairs") == 3
    job = {name.partition(": ")[2]: case["expected"] for (group, name), case in passed.items()
           if group == "jobs"}
    assert job == {"exit status": "0", "output 1": '"verified": true',
                   "bytes on optical links": "at least 1000 B",
                   "bytes on uplink links": "at least 1000 B",
                   "link on line 11": "at 100 ms, during the job"}


def test_every_kind_of_expectation_can_fail_and_stays_text_in_junit(root, tmp_path):
    check_file(tmp_path, """
        tree: [{fanout: 2, rate: 100Mbit}]
        optical: {rate: 100Mbit, circuits: 0}
        expect:
          - {name: <a> & "b", from: h0, to: h1, rate: 1Gbit, delay: 1min, path: [h1, h0]}
          - name: job
            run: mpirun -np 2 lambdabed-poisson --size XS; printf 'é \\033 \\377 ]]>'; exit 3
            output: absent
            bytes: {host: {max: 1B}}
          - {name: plain, run: ["false"], status: 1, verdict: degraded}
        events: [{at: 1h, kill: s0}, {at: 0, circuit-add: [h0, h1]}]
    """, "--junit", tmp_path / "results.xml", status=1)
    [suite] = ElementTree.parse(tmp_path / "results.xml").getroot()
    failures = {case.get("name"): case[0].text for case in suite if case[0].tag == "failure"}
    assert int(suite.get("failures")) == len(failures) and int(suite.get("tests")) == len(suite)
    assert failures['<a> & "b": path from h0 to h1'] == "expected h1, h0\nobserved h0, h1"
    assert failures['<a> & "b": rate from h0 to h1'].startswith("expected 900 Mbit/s to 1.1 Gbit/s")
    assert "expected 54 s to 66 s" in failures['<a> & "b": delay from h0 to h1']
    assert failures["job: exit status"].startswith("expected 0\nobserved 3")
    assert failures["job: output 1"].endswith("é ? ? ]]>")
    assert "expected at most 1 B" in failures["job: bytes on host links"]
    assert "the job ended first" in failures["job: kill on line 11"]
    assert "budget" in failures["job: circuit-add on line 11"]
    assert "no MPI job started" in failures["plain: kill on line 11"]
    assert failures["plain: verdict"].startswith("expected degraded\nobserved ")
    assert "plain: exit status" not in failures


def test_events_keep_emulated_time_under_run(run, tmp_path):
    report = tmp_path / "report.json"
    run(EVERYTHING.replace("circuits", "setup: 1500ns, circuits") + """events:
        - {at: 200ms, awg-leave: h3}
        - {at: 50ms, link: s0-s2, rate: 5Mbit}
        - {at: 350ms, kill: controller}
        - {at: 250ms, awg-join: h3}
        - {at: 300001us, circuit-del: [h1, h2]}
        - {at: 310ms, circuit-add: [h0, h3]}
        """, "--report", report, "--", "mpirun", "-np", 2, harness.PYTHON, "-c",
        "import mpi4py.MPI, time; time.sleep(0.4)")
    result = json.loads(report.read_text())
    events = result["events"]
    assert [event["at"] for event in events] == [0.05, 0.2, 0.25, 0.300001, 0.31, 0.35]
    assert not any(event["error"] for event in events)
    link, leave, join, *others = (round(1e9 * (each["seconds"] - each["at"])) for each in events)
    assert [link, *others] == [0, 0, 1500, 0] and 0 <= min(leave, join) <= max(leave, join) < 1e7
    assert [change["rate"] for change in result["link_changes"]] == [5_000_000]


def test_a_bad_file_stops_all_before_any_starts(lambdabed, root, tmp_path):
    done = lambdabed("check", "star-2", "no-such-file", "--junit", tmp_path / "r.xml", status=2)
    assert done.stdout == "" and not (tmp_path / "r.xml").exists()
