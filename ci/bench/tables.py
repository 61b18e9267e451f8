"""Results, as Markdown for people and as JSON for scripts."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from clusters import Json


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: list[list[str]] = field(default_factory=list)
    scores: list["Score"] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what makes its figures untrustworthy
    processor: str = ""  # on which they were measured

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        rows = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"### {self.title}\n\n{rows}\nMeasured on: {self.processor}\n"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Target:
    bound: float
    at_most: bool = False

    def is_met(self, value: float) -> bool:
        return value <= self.bound if self.at_most else value >= self.bound

    def __str__(self) -> str:
        return f"{'≤' if self.at_most else '≥'} {self.bound:g}"


@dataclass(frozen=True)
class Score:
    """A figure that has a target."""

    case: str
    value: float
    target: Target

    @property
    def is_met(self) -> bool:
        return self.target.is_met(self.value)


class Comparison(Table):
    """Stock tcp against our BTL. A ratio is the median of the ratios of neighbouring runs."""

    def __init__(self, title: str, unit: str) -> None:
        super().__init__(title, ["case", f"tcp, {unit}", f"lambda, {unit}", "ratio", "range",
                                 "target"])

    def add(self, case: str, results: Mapping[str, Sequence[Json]],
            value: Callable[[Json], float], target: Target | None, inverse: bool = False) -> None:
        """The ratio is lambda's value over tcp's, or its inverse, for a gain in time."""
        tcp, ours = ([value(result) for result in results[name]] for name in ("tcp", "lambda"))
        ratios = [a / b if inverse else b / a for a, b in zip(tcp, ours)]
        ratio = statistics.median(ratios)
        count_ok(self, case, [*results["tcp"], *results["lambda"]])
        self.rows.append([case, figure(statistics.median(tcp)), figure(statistics.median(ours)),
                          f"{ratio:.2f}×", f"{min(ratios):.2f}–{max(ratios):.2f}",
                          judge(self, case, ratio, target)])


def count_ok(table: Table, case: str, runs: Sequence[Json]) -> str:
    """A run that is not ok is a fault."""
    good = sum(run["verdict"] == "ok" for run in runs)
    if good < len(runs):
        table.faults.append(f"{case}, the verdict")
    return f"{good} of {len(runs)} ok"


def judge(table: Table, case: str, value: float, target: Target | None) -> str:
    if target is None:
        return ""
    table.scores.append(Score(case, value, target))
    return f"{target}, {'met' if target.is_met(value) else '**missed**'}"
