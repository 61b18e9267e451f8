"""`report` and `dashboard`, in a browser."""

import json
import re
import urllib.error
import urllib.request
import xml.etree.ElementTree as ElementTree

import pytest

import chromium
import harness
from chromium import show, text_of
from mpi_programs import scene

NAME = "</title><script>document.title='run'</script>"
LAB = f"""
name: "{NAME}"
tree: [{{fanout: 2, rate: 100Mbit}}, {{fanout: 2, rate: 100Mbit}}]
optical: {{rate: 1Gbit, circuits: 1, connect: [[h1, h2]]}}
"""


@pytest.fixture(scope="module")
def browser():
    with chromium.started() as driver:
        yield driver


@pytest.fixture(scope="module")
def report(lambdabed, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    lambdabed("run", harness.topology_argument(LAB, folder), "--report", folder / "r.json", "--",
              "mpirun", "-np", 4, *scene("transfer", 0, 3, 500000, 2, "digits"),
              env={"OMPI_MCA_btl_lambda_compress": "zlib", "SECRET": "hunter2"})
    return json.loads((folder / "r.json").read_text())


def test_a_runs_page_has_all_its_parts_and_saves_its_charts(browser, report, tmp_path):
    assert report["jobs"][0]["ranks"][0]["sent_to"]["3"] == 1_000_000
    assert report["circuit_spans"] == [{"hosts": ["h1", "h2"], "from": 0, "to": None}]
    text = show(browser, tmp_path, report)
    assert browser.title == f"A run on {NAME}"
    for part in ["Verdict: ok", "h1 – h2", "up to 976.6 KiB", "rank 3: 0", "connect: [[h1, h2]]",
                 "env OMPI_MCA_btl_lambda_compress=zlib ", "transfer 0 3 500000 2 digits"]:
        assert part in text
    assert "hunter2" not in json.dumps(report) and "dilation" not in text
    assert "has no trace" in text and "--trace t.json --report r.json" in text
    assert "Redistribution and use" in (tmp_path / "r.html").read_text()
    saved = {name: chromium.save(browser, name, tmp_path)
             for name in ["timeline", "links", "topology", "traffic", "compression"]}
    assert "M3 0h1v1h-1z" in ElementTree.tostring(saved["traffic"], "unicode")
    assert "h1 – h2" in saved["timeline"].itertext()


def test_a_moved_tree_makes_pages_and_a_damaged_one_says_so(tmp_path):
    command = harness.copy_of_stage(tmp_path) / "bin/lambdabed"
    words = ["report", harness.ROOT / "ci/tests/released/report.json", "--output", tmp_path / "p"]
    harness.call(command, *words)
    (command.parents[1] / "share/lambdabed/pages/run.html").unlink()
    assert "run.html is missing" in harness.call(command, *words, status=1).stderr


def test_what_was_not_measured_is_said(browser, report, tmp_path):
    partial = json.loads(json.dumps(report)) | {"links": None, "link_changes": None}
    partial["jobs"][0]["seconds"] = None
    for rank in partial["jobs"][0]["ranks"]:
        del rank["sent_to"]
    text = show(browser, tmp_path, partial)
    assert "switch links such as s0-s2: 100 Mbit/s" in text and "bytes were not measured" in text
    assert "Job 1, of 4 ranks, has not finished" in text
    assert "no traffic matrix" in text and re.search(r"rank 0: (1\.9|2)", text)


def with_file(report, text):
    return report | {"provenance": report["provenance"] | {"topology_file": text}}


def test_a_file_from_windows_can_be_copied_from_the_page(browser, report, tmp_path):
    file = report["provenance"]["topology_file"] + "#\tthe end\n"
    show(browser, tmp_path, with_file(report, file.replace("\n", "\r\n")))
    shown = browser.find_element("css selector", "pre").get_attribute("textContent")
    assert shown.strip() == file.strip()


def test_bytes_that_a_job_had_no_time_for_count_over_the_whole_run(browser, report, tmp_path):
    assert "over the time of the jobs" in show(browser, tmp_path, report)
    brief = report["jobs"][0] | {"seconds": 1e-6}
    assert "over the whole run" in show(browser, tmp_path, report | {"jobs": [brief]})


def grown(report, leaves):
    """The report as if all ranks of leaves of 16 hosts had sent to each other."""
    ranks = [{"rank": rank, "host": f"h{rank}", "payload_bytes": 9, "wire_bytes": 4,
              "relayed_bytes": 0, "sent_to": {str(to): 1 + rank * to for to in range(16 * leaves)}}
             for rank in range(16 * leaves)]
    file = f"tree: [{{fanout: 16, rate: 1Gbit}}, {{fanout: {leaves}, rate: 4Gbit}}]"
    return with_file(report, file) | {"jobs": [report["jobs"][0] | {"ranks": ranks}] * 4,
                                      "links": report["links"][:1] * 17 * leaves}


def test_64_hosts_fit_a_screen_and_256_a_few_megabytes(browser, report, tmp_path):
    show(browser, tmp_path, grown(report, 4))
    assert browser.execute_script("""
        return [...document.querySelectorAll('.scroller')].every(
            figure => figure.scrollWidth <= figure.clientWidth)""")
    show(browser, tmp_path, grown(report, 16))
    assert (tmp_path / "r.html").stat().st_size < 5_000_000


def test_a_comparisons_page_can_repeat_it(browser, lambdabed, root, tmp_path):
    lambdabed("compare", "star-2", "env.X=<i>,b", "--repeats", 1, "--output", "c", "--", "true",
              cwd=tmp_path)
    results = json.loads((tmp_path / "c.json").read_text())
    text = show(browser, tmp_path, results)
    assert "env.X=<i>" in text and "2 of 2 runs are ok" in text
    assert f"env.X=b 1 {results['runs'][1]['report']}" in text
    assert any("<i>" in text for text in chromium.save(browser, "comparison", tmp_path).itertext())
    (tmp_path / "again.yaml").write_text(browser.find_element("css selector", "pre").text)
    again = json.loads(lambdabed("compare", "again.yaml", "--json", cwd=tmp_path).stdout)
    assert [run["variant"] for run in again["runs"]] == ["env.X=<i>", "env.X=b"]


def test_a_traced_comparisons_table_has_the_greatest_part(browser, tmp_path):
    results = json.loads((harness.ROOT / "ci/tests/released/comparison.json").read_text())
    assert "greatest part" not in show(browser, tmp_path, results)
    for run in results["runs"]:
        run["greatest_part"] = {"description": "waiting for s0-s4", "share": 0.41}
    assert "2 of 2 41% waiting for s0-s4" in show(browser, tmp_path, results)


@pytest.mark.parametrize("content, message", [
    ("{\n,", "r.json:2:1: "), ("[]", "not a run's report"),
    ('{"format": 2}', "'format' is not 1"), ('{"experiment": 1}', "not the results"),
])
def test_other_files_are_refused(lambdabed, tmp_path, content, message):
    (tmp_path / "r.json").write_text(content)
    assert message in lambdabed("report", tmp_path / "r.json", status=2).stderr
    assert not (tmp_path / "r.html").exists()


@pytest.mark.parametrize("name, path, value, message", [
    ("report", ["fidelity", "verdict"], "fine", "'fidelity.verdict' is not one of ok, "),
    ("report", ["provenance"], ..., "'provenance' is missing"),
    ("report", ["links", 2, "directions", 1, "bytes"], ..., "'links[2].directions[1].bytes' is"),
    ("report", ["links"], [], "'links' lacks some"),
    ("report", ["jobs", 0, "ranks", 1, "sent_to", "0"], "9", "'jobs[0].ranks[1].sent_to' is not"),
    ("report", ["provenance", "topology_file"], "tree: 1", "provenance.topology_file:1:"),
    ("comparison", ["runs", 1, "value"], None, "'runs[1].value' is not a number"),
    ("comparison", ["runs", 1, "variant"], "other", "'runs[1].variant' is not"),
    ("comparison", ["experiment", "variants"], [], "'experiment.variants' is empty"),
])
def test_a_damaged_file_is_refused_by_its_key(lambdabed, tmp_path, name, path, value, message):
    """An ellipsis removes the key."""
    content = parent = json.loads((harness.ROOT / f"ci/tests/released/{name}.json").read_text())
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    if value is ...:
        del parent[path[-1]]
    (tmp_path / "r.json").write_text(json.dumps(content))
    errors = lambdabed("report", tmp_path / "r.json", status=2).stderr
    assert "r.json: " in errors and message in errors and "as it wrote it" in errors
    assert not (tmp_path / "r.html").exists()


def status_of(url, **request):
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(urllib.request.Request(url, **request), timeout=30).status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def test_the_dashboard_follows_the_cluster_on_loopback_alone(browser, up):
    cluster = up(LAB, "--plan", "none")
    server = cluster.background("dashboard", "--port", 0)
    try:
        url = server.stdout.readline().strip()
        port = url.split(":")[2].strip("/")
        assert harness.call("ss", "-Hltn", f"sport = :{port}").stdout.split()[3::5] == [
            f"127.0.0.1:{port}"]
        assert status_of(url, method="POST") >= 400
        assert status_of(url, headers={"Host": "other.example"}) == 403
        browser.get(url)
        assert "h0 – h3" not in text_of(browser) and "live" in browser.title
        cluster.verb("circuit", "add", "h0", "h3")
        harness.wait_until(lambda: "h0 – h3" in text_of(browser), "the circuit shows", 100)
    finally:
        server.kill()
        server.wait()
    harness.wait_until(browser.find_element("id", "stale").is_displayed, "it says so", 100)


def test_the_dashboards_history_is_of_the_rate_in_force(real_root, browser, up):
    cluster = up("tree: [{fanout: 2, rate: 100Mbit}]")
    cluster.verb("link", "h0-s0", "--rate", "1Mbit")
    pings = cluster.background("exec", "h0", "--", "ping", "-f", "-l", 8, "-s", 500, "h1")
    pings.stdout.readline()
    server = cluster.background("dashboard", "--port", 0)
    try:
        browser.get(server.stdout.readline().strip())
        harness.wait_until(lambda: "h0 → s0" in text_of(browser), "the history begins")
        loads = dict(browser.execute_async_script("""
            fetch('data.json').then(answer => answer.json()).then(data => arguments[0](
                runOf(data).links.map(link => [link.name, link.spans.load[0]])))"""))
        assert loads == pytest.approx({"h0-s0": 1000, "h1-s0": 10}, rel=0.1)
    finally:
        for process in server, pings:
            process.kill()
            process.wait()


def test_the_dashboard_keeps_its_history_in_emulated_time_and_the_users_view(
        real_root, browser, up):
    """By the real clock, this full link would seem a quarter full. A sample counts whole
    frames, so these take only 1 ms of its 500."""
    cluster = up("tree: [{fanout: 2, rate: 1Mbit}]\ncpu: {speed: unlimited}", "--dilation", 4)
    pings = cluster.background("exec", "h0", "--", "ping", "-f", "-l", 8, "-s", 83, "h1")
    pings.stdout.readline()
    server = cluster.background("dashboard", "--port", 0)

    def load():
        return int((re.search(r"h0-s0 (\d+)%, ", text_of(browser)) or [0, -1])[1])

    def state():
        return browser.execute_script("""return [scrollY, ...['from', 'to'].map(
            name => document.getElementsByName(name)[0].value)]""")

    try:
        browser.get(server.stdout.readline().strip())
        harness.wait_until(lambda: "h0 → s0" in text_of(browser), "the history begins")
        assert load() == pytest.approx(100, abs=1)
        whole = state()
        browser.find_element("name", "in").click()
        browser.execute_script("document.body.style.minHeight = '200vh'; scrollTo(0, 150)")
        zoomed = harness.wait_until(lambda: state()[1] != whole[1] and state(), "it zooms")
        cluster.verb("link", "h0-s0", "down")
        harness.wait_until(lambda: load() == 0, "the link is idle", 100)
        assert state() == zoomed and zoomed[0] == 150
        browser.refresh()
        assert "h0 → s0" in text_of(browser) and state()[1] == whole[1]
        assert float(state()[2]) > float(whole[2])
    finally:
        for process in server, pings:
            process.kill()
            process.wait()
