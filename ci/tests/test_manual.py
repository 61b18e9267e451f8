"""The manual's links and source paths lead somewhere, and its indexes list every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# Named here, and not read from the tree, so that a path into a folder that has gone is noticed.
SOURCE_FOLDERS = {
    ".ci", ".github", "ci", "clock", "common", "controller", "debian", "debugger", "docker",
    "docs", "dsm", "experiments", "mpi-plugin", "python", "scheduler", "testbed", "topologies",
    "transport", "workloads",
}
INSTALLED = ("lambdabed/", "share/")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    """The page without its fenced examples."""
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them, which numbers the headings that repeat."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        text = re.sub(r"\]\([^)]*\)", "", heading)
        anchor = first = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not re.match(r"[a-z]+:", target):
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def is_source_path(text):
    if not re.fullmatch(r"[\w.-]+/[\w./-]*", text) or text.startswith(INSTALLED):
        return False
    return text.split("/")[0] in SOURCE_FOLDERS or text.endswith((".c", ".h", ".py"))


@every_page
def test_links_and_anchors_resolve(page):
    broken = [f"{file}#{anchor}" for file, anchor in links(page)
              if not file.exists() or anchor and anchor not in anchors(file)]
    assert broken == []


@every_page
def test_source_paths_exist(page):
    paths = filter(is_source_path, re.findall(r"`([^`]+)`", prose(page)))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("index", ["README.md", "docs/README.md"])
def test_the_index_has_a_row_for_every_page(index):
    rows = re.findall(r"^\| \[[^]]+\]\(([^)#]+)\) \|", (ROOT / index).read_text(), re.MULTILINE)
    listed = {((ROOT / index).parent / row).resolve() for row in rows}
    pages = set(ROOT.glob("docs/*.md")) - {ROOT / "docs/README.md"}
    assert pages and pages - listed == set()
