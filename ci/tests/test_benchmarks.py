"""The stored figures, and how a run of the benchmarks is judged against them."""

import importlib
import re

import pytest

import harness


@pytest.fixture
def stored(monkeypatch):
    monkeypatch.syspath_prepend(harness.ROOT / "ci/bench")
    return importlib.import_module("stored")


def test_the_manual_shows_exactly_the_stored_figures(stored):
    page, tables = stored.PAGE.read_text(), stored.read(stored.FIGURES)
    assert set(re.findall(r"<!-- ([\w-]+) -->", page)) == {*tables, "end"}
    assert stored.with_tables(page, tables) == page


@pytest.mark.parametrize("bound, at_most, before, now, fails", [
    (2, False, 1.5, 1.4, False),  # still not met
    (2, False, 1.5, 1.2, True),
    (2, False, 6, 3, True),  # met, but halved
    (5, True, 0.1, 4, False),
    (5, True, 4.9, 5.1, False),
    (5, True, 4, 6, True),
    (0, True, 0, 0.001, True),
    (2, False, None, 1.9, True),
    (2, False, None, 2, False),
])
def test_only_a_regression_fails(stored, bound, at_most, before, now, fails):
    def table(value):
        scores = [] if value is None else [stored.Score("x", value, stored.Target(bound, at_most))]
        return stored.Table("", [], scores=scores)

    assert bool(stored.failures(table(now), table(before))) == fails


def test_a_run_that_is_not_ok_fails(stored):
    assert stored.failures(stored.Table("", [], faults=["the verdict"]), None)
