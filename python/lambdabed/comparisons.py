"""Runs and reads comparisons. docs/experiments.md gives the meaning of each key."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import records
from .command import Invocation, Word, words_of
from .records import FilePath, whole
from .topology import AnyTopology, Topology


@dataclass(frozen=True)
class Interval:
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Variant:
    variant: str
    runs: int
    ok: int
    median: float | None
    min: float | None
    max: float | None
    against: str
    speed_up: float | None
    json: dict[str, Any] = whole()
    void: bool | None = None
    notes: list[str] | None = None
    median_interval: Interval | None = None
    speed_up_interval: Interval | None = None


@dataclass(frozen=True)
class ComparedRun:
    variant: str
    repeat: int
    value: float
    seconds: float | None
    verdict: str
    reasons: list[str]
    bytes: dict[str, int]
    json: dict[str, Any] = whole()
    void: list[str] | None = None
    report: str | None = None
    trace: str | None = None
    machine: str | None = None


@dataclass(frozen=True)
class Comparison:
    version: str
    summary: list[Variant]
    runs: list[ComparedRun]
    json: dict[str, Any] = whole()
    finished: bool | None = None


def _decode(value: Any) -> Comparison:
    return records.decode(Comparison, records.check_format(value))


def read_comparison(path: FilePath) -> Comparison:
    return records.load(path, _decode)


def _setting(value: Any) -> Any:
    if isinstance(value, Topology):
        return value.keys
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def compare(topology: AnyTopology, command: Iterable[Word], vary: Mapping[str, Iterable[Any]], *,
            output: FilePath, sbatch: Iterable[Word] = (), **options: Word | None) -> Comparison:
    """Runs the command for each combination of the values, or resumes the results at `output`.

    With `on="slurm"`, `sbatch` is a list of options for sbatch, such as `["--time=30"]`.
    """
    for name, values in vary.items():
        if isinstance(values, str):
            raise TypeError(f"the values of {name!r} are one text; give a list of them")
    experiment = {"name": "comparison", "topology": _setting(topology), "run": words_of(command),
                  "vary": {name: [_setting(value) for value in values]
                           for name, values in vary.items()}}
    with Invocation("compare", output=output, json=True, **options) as call:
        passed_on = [f"--sbatch={option}" for option in words_of(sbatch)]
        return _decode(json.loads(call.run(*passed_on, call.input(experiment)).stdout))
