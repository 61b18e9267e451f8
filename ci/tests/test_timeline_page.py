"""The page of a traced run, in a browser. Most traces here are made up, so that each pixel's right
colour is known."""

import json
import re

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

import chromium
import harness
from chromium import show
from mpi_programs import scene
from traced import FREE

DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
MARKUP = "</script><!--<img src=x>\x1b"
TREE = "tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: unlimited}]"
NAMES = ["MPI_Init", "MPI_Finalize", "MPI_Recv", MARKUP]
INIT, FINALIZE, RECV, ODD = range(4)
BEGIN = 5_000_000_000  # The job takes a millisecond of a report of 10 seconds.
LAPS, LAP = 10_000, 100
END = BEGIN + LAPS * LAP
RECV_BLUE, COMPUTE_GREEN, FULL_RED, PALE_RED, SETUP_ORANGE = (
    [0x4e, 0x79, 0xa7], [0xcf, 0xe3, 0xc4], [0xc8, 0x1e, 0x1e], [0xf6, 0xc9, 0xc9],
    [0xf2, 0x8e, 0x2c])


@pytest.fixture(scope="module")
def browser():
    with chromium.started() as driver:
        yield driver


def pack(rows):
    def digits(number):
        return DIGITS[number] if number < 32 else DIGITS[32 + number % 32] + digits(number // 32)

    return "".join(digits(number) for row in rows for number in row)


def thread(rank, rows):
    return {"job": 0, "rank": rank, "thread": 0, "calls": pack(
        [(1000, BEGIN - 1000, INIT, 1), *rows, (0, 5000, FINALIZE, 1)])}


@pytest.fixture
def traced():
    """Rank 0 ends each lap with a quarter in MPI_Recv, and s0-s2 is full for a fifth of it."""
    report = json.loads((harness.ROOT / "ci/tests/released/report.json").read_text())
    half = LAPS * LAP // 2
    job = report["jobs"][0]
    report["provenance"]["topology_file"] = TREE
    job["seconds"] = 1e-3
    job["critical_path"] = [
        {"kind": "link", "name": "s0-s2", "seconds": 6e-4, "description": "waiting for s0-s2"},
        {"kind": "compute", "name": "h1", "seconds": 4e-4, "description": f"computing {MARKUP}"}]
    for rank in job["ranks"][:3]:
        rank |= {"compute_seconds": 7.5e-4, "mpi_seconds": 2.5e-4,
                 "calls": {"MPI_Recv": {"count": LAPS, "seconds": 2.5e-4}}}
    return report | {
        "seconds": 10.0,
        "circuit_spans": [{"hosts": ["h2", "h1"], "from": (BEGIN + half) / 1e9, "to": None}],
        "schedule": {"jobs": [{"id": 7, "command": "a.out", "ranks": 2, "partition": ["h0", "h1"]}],
                     "turns": [{"job": 7, "from": 0, "to": (BEGIN + half) / 1e9}]},
        "timeline": {
            "names": NAMES,
            "threads": [thread(0, [(75, 25, RECV, 1)] * LAPS),
                        thread(1, [(half, half, RECV, 1)]),
                        thread(2, [(2 * half - 1000, 1000, ODD, 30)])],
            "messages": pack([(BEGIN + 10, 80, 1, 0, 2048)] + [(LAP, 80, 1, 0, 2048)] * (LAPS - 1)),
            "omitted_messages": 12,
            "links": [{"name": "h0-s0", "from": "h0", "to": "s0",
                       "spans": pack([(BEGIN, 2 * half, 300, 0)])},
                      {"name": "s0-s2", "from": "s0", "to": "s2", "spans": pack(
                          [(BEGIN, 20, 1000, 3072)] + [(80, 20, 1000, 3072)] * (LAPS - 1))}],
            "setups": [{"hosts": ["h1", "h2"], "from": BEGIN / 1e9, "to": (BEGIN + half) / 1e9}],
            "paths": [{"job": 0,
                       "steps": pack([(BEGIN, 400_000, 1, 2, 0), (0, 600_000, 0, 1, 2)])}],
        }}


def drawn(browser):
    browser.execute_async_script("requestAnimationFrame(arguments[0])")


def view_of(browser):
    drawn(browser)
    return [round(1e9 * float(browser.find_element("name", name).get_attribute("value")))
            for name in ("from", "to")]


def canvas_of(browser, group):
    return browser.find_element("css selector", f"[data-group={group}] canvas")


def column(browser, group, place):
    """The colours from top to bottom, at a share of the width."""
    data = browser.execute_script("""
        const [canvas, place] = arguments;
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
        copy.drawImage(canvas, 0, 0);
        return [...copy.getImageData(place * canvas.width, 0, 1, canvas.height).data]
        """, canvas_of(browser, group), place)
    return [data[at:at + 3] for at in range(0, len(data), 4)]


def tooltip(browser, group, place, y):
    canvas = canvas_of(browser, group)
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
    ActionChains(browser, duration=0).move_to_element_with_offset(
        canvas, int((place - 0.5) * canvas.size["width"]), y - canvas.size["height"] // 2).perform()
    return browser.find_element("id", "tooltip").text


def press(browser, keys):
    browser.find_element("css selector", ".plot").send_keys(keys)
    drawn(browser)


def test_a_real_run_under_stock_tcp_shows_its_slow_uplink(browser, run, tmp_path):
    run("tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 10Mbit}]\n" + FREE, "--trace",
        tmp_path / "t.json", "--report", tmp_path / "real.json", "--", "mpirun", "--mca", "btl",
        "self,tcp", *scene("transfer", 0, 3, 500000, 2, "digits"))
    report = json.loads((tmp_path / "real.json").read_text())
    text = show(browser, tmp_path, report)
    assert re.search(r"Job 1: (99|100)% waiting for s0-s2", text)
    assert re.search(r"s0-s2 full (99|100)% of the time, peak 100%", text)
    assert "h0-s0 full 1% of the time, peak 100%, average 1%" in text
    assert "up to 976.6 KiB" in text and "Time by MPI call" in text and "Compression" not in text
    start, end = view_of(browser)
    assert end - start == pytest.approx(1e9 * report["jobs"][0]["seconds"], rel=1e-3)
    assert "MPI_Recv" in tooltip(browser, "ranks", 0.25, 3 * 26 + 9)
    assert column(browser, "links", 0.25)[10] == FULL_RED
    assert browser.find_element("css selector", ".messages path").get_attribute("d")


def test_the_answer_and_the_time_by_call_are_told(browser, traced, tmp_path):
    text = show(browser, tmp_path, traced)
    assert f"Job 1: 60% waiting for s0-s2, 40% computing {MARKUP}" in text
    assert text.index("60% waiting") < text.index("Timeline") and "--trace" not in text
    assert "MPI_Recv 25% 30,000 250 µs" in text and "rank 2: computation, 750 µs" in text
    assert "did not finish are left out" in text and "no room for 12 messages" in text
    assert "computing </script><!--<img src=x>?" in "".join(
        chromium.save(browser, "critical-path", tmp_path).itertext())


def test_a_link_that_is_full_in_bursts_reads_as_full(browser, traced, tmp_path):
    text = show(browser, tmp_path, traced)
    assert re.search("s0-s2 full 20% of the time, peak 100%, average 20%, 14.5 KiB "
                     "h0-s0 full 0% of the time, peak 30%, average 30%", text)
    colours = column(browser, "links", 0.2)[:40]
    assert colours.count(FULL_RED) in (4, 5) and colours.count(PALE_RED) in (18, 19)
    assert re.search("s0 → s2.*peak of 100%.*up to 3 KiB", tooltip(browser, "links", 0.2, 9), re.S)


def test_the_busiest_links_include_the_rings_which_a_trace_lacks(browser, run, tmp_path):
    job = "mpirun -np 2 lambdabed-pingpong --iterations 1 --size"
    run("awg-4", "--trace", tmp_path / "t.json", "--report", tmp_path / "r.json", "--", "sh", "-c",
        f"{job} 256KiB; OMPI_MCA_btl=self,tcp {job} 8")
    text = show(browser, tmp_path, json.loads((tmp_path / "r.json").read_text()))
    assert re.search(r"h\d-a0 average \d+%, .* h\d-s0 full 0% of the time", text)


def test_a_trace_without_a_job_says_so(browser, traced, tmp_path):
    traced["timeline"] |= {"paths": [], "messages": "", "threads": []}
    text = show(browser, tmp_path, traced | {"jobs": []})
    assert "No MPI job ran" in text and "which a trace shows" not in text


def test_the_matrix_has_no_shade_for_less_than_a_byte(browser, traced, tmp_path):
    for rank in traced["jobs"][0]["ranks"]:
        rank["sent_to"] = {"0": 18}
    assert re.findall(r"up to (\d+) B", show(browser, tmp_path, traced)) == ["18", "4", "1"]


def test_a_lone_packet_is_no_burst(browser, traced, tmp_path):
    """A packet takes 120 µs on this link."""
    for packets, told in (1, "0% of the time, peak 25%"), (4, "48% of the time, peak 100%"):
        traced["timeline"]["links"][0]["spans"] = pack(
            [(BEGIN, 120_000, 1000, 0)] + [(0, 120_000, 1000, 0)] * (packets - 1))
        assert f"h0-s0 full {told}, average {12 * packets}%" in show(browser, tmp_path, traced)


def test_pixels_show_shares_of_time_on_one_axis(browser, traced, tmp_path):
    show(browser, tmp_path, traced)
    assert view_of(browser) == [BEGIN, END]
    before, after = column(browser, "ranks", 0.495), column(browser, "ranks", 0.505)
    assert before[:26].count(RECV_BLUE) in (4, 5) and before[:26].count(COMPUTE_GREEN) in (15, 16)
    assert before[39] == COMPUTE_GREEN and after[39] == RECV_BLUE
    assert column(browser, "circuits", 0.495)[8] == SETUP_ORANGE
    assert column(browser, "circuits", 0.505)[8] not in (SETUP_ORANGE, [255] * 3)
    assert column(browser, "slices", 0.495)[8] != column(browser, "slices", 0.505)[8] == [255] * 3

    def critical(group, place):
        return [y for y, colour in enumerate(column(browser, group, place)) if colour == [0] * 3]

    assert [critical("ranks", 0.39), critical("ranks", 0.41)] == [[49, 50, 51], [23, 24, 25]]
    assert [critical("links", 0.39), critical("links", 0.41)] == [[], [37, 38, 39]]
    assert re.search(r"rank 0, h0.*7\d% computation\n2\d% MPI_Recv",
                     tooltip(browser, "ranks", 0.2, 9), re.S)
    assert "MPI_Recv, 500 µs from 5.000500000 s" in tooltip(browser, "ranks", 0.7, 35)
    assert "waiting for s0-s2, 600 µs" in tooltip(browser, "path", 0.7, 9)


def test_the_view_zooms_and_pans_until_messages_show(browser, traced, tmp_path):
    assert "Zoom in to see messages" in show(browser, tmp_path, traced)
    press(browser, "+")
    assert view_of(browser) == [BEGIN + 250_000, END - 250_000]
    press(browser, Keys.RIGHT)
    assert view_of(browser) == [BEGIN + 350_000, END - 150_000]
    canvas = canvas_of(browser, "ranks")
    ActionChains(browser, duration=0).drag_and_drop_by_offset(canvas, 100, 0).perform()
    assert view_of(browser)[0] == pytest.approx(
        BEGIN + 350_000 - 100 * 500_000 / canvas.size["width"], abs=2)
    press(browser, "0")
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(canvas), 0, -500).perform()
    harness.wait_until(lambda: view_of(browser) != [BEGIN, END], "the wheel zooms")
    assert view_of(browser) == pytest.approx([BEGIN + 250_000, END - 250_000], abs=1000)
    browser.find_element("name", "whole").click()
    assert view_of(browser) == [0, 10**10]
    browser.find_element("name", "reset").click()
    browser.find_element("name", "to").send_keys(Keys.CONTROL, "a", Keys.NULL, "5.0000003\t")
    assert view_of(browser) == [BEGIN, BEGIN + 3 * LAP]
    heads = browser.find_elements("css selector", ".messages path")[1].get_attribute("d")
    tips = sorted(float(x) / canvas.size["width"] for x in re.findall(r"M([\d.]+)", heads))
    assert tips == pytest.approx([90 / 300, 190 / 300, 290 / 300], abs=0.001)
    assert "2 KiB from rank 1, h1 to rank 0, h0, received after 80 ns" in tooltip(
        browser, "ranks", 50 / 300, 25)
    saved = chromium.save(browser, "timeline", tmp_path)
    assert {"rank 1, h1", "s0 → s2", "h1 – h2", "job 7, h0-h1", "MPI_Recv"} <= {*saved.itertext()}
    assert [path for path in saved.findall(".//*[@fill='#4e79a7'][@d]")]
    assert browser.get_log("browser") == []


def test_hundreds_of_rows_scroll_and_can_be_found(browser, traced, tmp_path):
    traced["timeline"]["threads"] += [thread(rank, []) for rank in range(3, 500)]
    assert "rank 498" not in show(browser, tmp_path, traced)
    browser.execute_script("document.querySelector('[data-group=ranks] .pane').scrollTop = 1e6")
    harness.wait_until(lambda: "rank 498" in chromium.text_of(browser), "the last ranks show")
    browser.find_element("name", "only").send_keys("250 s2")
    text = browser.find_element("css selector", ".plot").text
    assert re.findall(r"rank \d+|\w+ → \w+", text) == ["rank 250", "s0 → s2"]


def test_a_killed_job_is_shown_up_to_its_last_call(browser, traced, tmp_path):
    traced["jobs"][0]["seconds"] = None
    del traced["jobs"][0]["critical_path"]
    calls = pack([(0, BEGIN, INIT, 1), (10, 990, RECV, 1)])
    traced["timeline"] |= {"paths": [], "messages": "", "links": [], "threads": [
        thread(0, []) | {"calls": calls}, thread(1, []) | {"calls": ""}]}
    assert "no critical path, for it has not finished" in show(browser, tmp_path, traced)
    assert view_of(browser) == [BEGIN, BEGIN + 1000]


@pytest.mark.parametrize("path, value", [
    ("timeline.threads[1].calls", pack([(0, 1, len(NAMES), 1)])),
    ("timeline.threads[1].calls", "AAA"),
    ("timeline.threads[1].calls", "AAAAg"),
    ("timeline.threads[1].job", 1),
    ("timeline.messages", pack([(0, 1, 0, 3, 1)])),
    ("timeline.links[0].spans", "AAA<"),
    ("timeline.links[0].spans", "AAA" + "/" * 20 + "B"),
    ("timeline.paths[0].steps", pack([(0, 1, 2, 0, 0)])),
    ("timeline.paths[0].steps", pack([(0, 1, 0, 0, 3)])),
    ("jobs[0].ranks[1].calls", {"MPI_Recv": 3}),
])
def test_a_damaged_trace_is_refused_by_its_key(lambdabed, traced, tmp_path, path, value):
    *parents, last = [int(key) if key.isdigit() else key for key in re.findall(r"\w+", path)]
    parent = traced
    for key in parents:
        parent = parent[key]
    parent[last] = value
    (tmp_path / "r.json").write_text(json.dumps(traced))
    assert f"'{path}' " in lambdabed("report", tmp_path / "r.json", status=2).stderr
    assert not (tmp_path / "r.html").exists()
