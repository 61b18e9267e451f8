"""The size of a large trace's page, and how fast its timeline zooms in Chromium."""

import json
import shutil
import time
from pathlib import Path

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

from clusters import STOCK_TCP, Bench, call
from tables import Table, Target, figure, judge

RANKS = 64
CALLS = 1_000_000
LEVELS = 16  # Each halves the view.

# Presses a key, and answers when the frame that shows its effect has been painted.
PRESS = """
    const [key, answer] = arguments;
    const start = performance.now();
    document.querySelector('.plot').dispatchEvent(new KeyboardEvent('keydown', {key}));
    requestAnimationFrame(() => requestAnimationFrame(() => answer(
        [performance.now() - start, document.querySelector('.note').textContent])));
"""


def zoom_times(page: Path) -> tuple[float, list[float]]:
    """The seconds to open the page, and the milliseconds of each step in and out again."""
    options = Options()
    options.arguments.extend(["--headless=new", "--no-sandbox", "--disable-background-networking",
                              "--disable-dev-shm-usage", "--window-size=1400,1200",
                              "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"])
    with WebDriver(service=Service(shutil.which("chromedriver") or "chromedriver"),
                   options=options) as browser:
        began = time.monotonic()
        browser.get(page.as_uri())
        browser.execute_async_script("""
            document.querySelector('.plot').scrollIntoView();
            requestAnimationFrame(() => requestAnimationFrame(arguments[0]))""")
        opening = time.monotonic() - began
        steps = [browser.execute_async_script(PRESS, key) for key in "+" * LEVELS + "-" * LEVELS]
        if browser.get_log("browser") or len({note for _, note in steps}) <= LEVELS:
            raise SystemExit("bench: the timeline did not zoom")
    return opening, [milliseconds for milliseconds, _ in steps]


def large_page(bench: Bench) -> Table:
    table = Table(f"The page of a million calls on {RANKS} ranks", ["figure", "value", "target"])
    report = bench.folder / "halo.json"
    topology = {"tree": [{"fanout": 8, "rate": "1Gbit"}, {"fanout": RANKS // 8, "rate": "1Gbit"}]}
    call(bench.command, "run", bench.file_of(topology), "--trace", bench.folder / "halo-trace.json",
         "--report", report, "--", "mpirun", *STOCK_TCP, bench.built("halo.c"),
         CALLS // RANKS // 5, timeout=None)
    (bench.folder / "halo-trace.json").unlink()
    ranks = json.loads(report.read_text())["jobs"][0]["ranks"]
    calls = sum(each["count"] for rank in ranks for each in rank["calls"].values())
    if len(ranks) != RANKS or calls < CALLS:
        raise SystemExit(f"bench: the job made only {calls} calls on {len(ranks)} ranks")
    call(bench.command, "report", report)
    page = report.with_suffix(".html")
    opening, steps = zoom_times(page)
    for name, value, target in [
            ("calls", calls, None),
            ("size, MB", page.stat().st_size / 1e6, Target(20, at_most=True)),
            ("opening, s", opening, None),
            (f"the slowest of {len(steps)} zooms, ms", max(steps), Target(200, at_most=True))]:
        table.rows.append([name, figure(value), judge(table, name, value, target)])
    return table
