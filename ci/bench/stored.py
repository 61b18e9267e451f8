"""The published figures: their file, their tables in the manual, and regressions against them."""

import dataclasses
import json
import re
from pathlib import Path

from clusters import Json
from tables import Score, Table, Target

FIGURES = Path(__file__).with_name("figures.json")
PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
NOISE = 0.15  # the share by which a figure may be worse before that counts


def table_of(stored: Json) -> Table:
    scores = [Score(each["case"], each["value"], Target(**each["target"]))
              for each in stored["scores"]]
    return Table(stored["title"], stored["columns"], stored["rows"], scores, stored["faults"],
                 stored["processor"])


def read(path: Path) -> dict[str, Table]:
    return {part: table_of(table) for part, table in json.loads(path.read_text()).items()}


def write(path: Path, tables: dict[str, Table]) -> None:
    lines = [f"{json.dumps(part)}: {json.dumps(dataclasses.asdict(table), ensure_ascii=False)}"
             for part, table in sorted(tables.items())]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def with_tables(page: str, tables: dict[str, Table]) -> str:
    """The page marks the place of each table with the name of its part."""
    return re.sub(r"(<!-- ([\w-]+) -->\n).*?(<!-- end -->)",
                  lambda found: f"{found[1]}{tables[found[2]].markdown()}\n{found[3]}"
                  if found[2] in tables else found[0], page, flags=re.DOTALL)


def replace(part: str, table: Table) -> None:
    if f"<!-- {part} -->" not in PAGE.read_text():
        raise SystemExit(f"bench: add the lines <!-- {part} --> and <!-- end --> to {PAGE}")
    tables = {**read(FIGURES), part: table}
    write(FIGURES, tables)
    PAGE.write_text(with_tables(PAGE.read_text(), tables))


def has_regressed(now: Score, before: Score) -> bool:
    """An error or a cost that is within its bound is mostly noise, so it may grow up to that."""
    if now.target.at_most:
        return not now.is_met and now.value > before.value + NOISE * abs(before.value)
    return now.value < before.value - NOISE * abs(before.value)


def failures(table: Table, published: Table | None) -> list[str]:
    before = {score.case: score for score in published.scores} if published else {}
    return [f"something is wrong with {fault}" for fault in table.faults] + [
        f"{score.case} has gone from {before[score.case].value:.3g} to {score.value:.3g}"
        for score in table.scores
        if score.case in before and has_regressed(score, before[score.case])] + [
        f"{score.case} misses its target, and has no stored figure"
        for score in table.scores if score.case not in before and not score.is_met]
