"""Runs a command and reads its report."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .command import Invocation, Word, words_of
from .errors import CommandError
from .records import FilePath
from .reports import Report, read_report
from .topology import AnyTopology, topology_word

_STRICT_FAILURE = 123


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    errors: str
    report: Report


def run_reported(call: Invocation, words: list[str], report: FilePath | None,
                 check: bool) -> Result:
    """A run that has written no report raises CommandError, whatever `check` says."""
    path = Path(report or call.new_file())
    before = path.stat().st_mtime_ns if report and path.exists() else None
    call.words.append(f"--report={os.path.abspath(path)}")
    done = call.run(*words, check=check)
    if not path.exists() or path.stat().st_size == 0 or path.stat().st_mtime_ns == before:
        raise CommandError(done.stderr, done.returncode, done.stdout)
    result = Result(done.returncode, done.stdout, done.stderr, read_report(path))
    if check and result.report.fidelity.verdict != "ok":
        raise CommandError(done.stderr, _STRICT_FAILURE, done.stdout)
    return result


def run(topology: AnyTopology, command: Iterable[Word], *, report: FilePath | None = None,
        check: bool = True, sbatch: Iterable[Word] = (), **options: Word | None) -> Result:
    """`lambdabed run`. With `check`, a failure or a verdict other than ok raises CommandError.

    With `on="slurm"`, `sbatch` is a list of options for the allocation, such as `["--nodes=4"]`.
    """
    with Invocation("run", **options) as call:
        passed_on = [f"--sbatch={option}" for option in words_of(sbatch)]
        words = [topology_word(call, topology), *passed_on, "--", *words_of(command)]
        return run_reported(call, words, report, check)
