"""Clusters and jobs for the benchmarks, through the installed command alone."""

import contextlib
import functools
import json
import secrets
import statistics
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Words = Sequence[object]

TIMEOUT = 600  # seconds for one job
FREE_CPU = {"cpu": {"speed": "unlimited"}}
# The shipped topologies without their standing circuits, to be varied.
HYBRID_16: Json = {"tree": [{"fanout": 4, "rate": "100Mbit"}, {"fanout": 4, "rate": "100Mbit"}],
                   "optical": {"rate": "1Gbit", "circuits": 8, "setup": "5ms"}}
HYBRID_64: Json = {"tree": [{"fanout": 16, "rate": "1Gbit"}, {"fanout": 4, "rate": "4Gbit"}],
                   "optical": {"rate": "32Gbit", "circuits": 32, "setup": "5ms"}}
STOCK_TCP = ["--mca", "btl", "self,vader,tcp", "--mca", "mpi_yield_when_idle", 1]


def ours(**parameters: object) -> list[object]:
    """mpirun's words for our BTL: ours(compress="off")."""
    words: list[object] = ["--mca", "btl", "self,vader,lambda", "--mca", "mpi_yield_when_idle", 1]
    for name, value in parameters.items():
        words += ["--mca", f"btl_lambda_{name}", value]
    return words


def call(*words: object, timeout: float | None = TIMEOUT) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=timeout, check=False)
    if done.returncode != 0:
        raise SystemExit(f"bench: `{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Cluster:
    command: Path
    name: str
    folder: Path

    def job(self, *words: object) -> Json:
        """Runs a program that prints JSON, and adds from the report. A failed check ends all."""
        path = self.folder / "report.json"
        result = call(self.command, "mpirun", "--name", self.name, "--report", path, *words)
        report = json.loads(path.read_text())
        return {**json.loads(result), "jobs": report["jobs"], "links": report["links"],
                "verdict": report["fidelity"]["verdict"]}


@dataclass(frozen=True)
class Bench:
    stage: Path
    folder: Path  # for topologies, checkpoints and programs
    repeats: int
    baseline: Path | None = None  # an installed tree of the release 0.1.0

    @property
    def command(self) -> Path:
        return self.stage / "bin" / "lambdabed"

    def built(self, source: str, *flags: str) -> Path:
        program = self.folder / Path(source).stem
        call("mpicc", "-O2", Path(__file__).parent / source, "-o", program, *flags)
        return program

    @functools.cached_property
    def checkpoint(self) -> Path:
        """The Poisson solver, size M, after 500 iterations."""
        path = self.folder / "m500.field"
        with self.cluster(star(1, "unlimited")) as cluster:
            cluster.job("lambdabed-poisson", "--json", "--size", "M", "--verify", "quick",
                        "--iterations", 500, "--save", path)
        return path

    def file_of(self, topology: Json | str) -> Path | str:
        path = self.folder / "topology.yaml"
        path.write_text(json.dumps(topology))
        return topology if isinstance(topology, str) else path

    @contextlib.contextmanager
    def cluster(self, topology: Json | str, *options: object) -> Iterator[Cluster]:
        """Takes a topology, or a shipped one's name."""
        cluster = Cluster(self.command, f"bench-{secrets.token_hex(4)}", self.folder)
        call(cluster.command, "up", "--name", cluster.name, *options, self.file_of(topology))
        try:
            yield cluster
        finally:
            call(cluster.command, "down", "--name", cluster.name)

    def compare(self, experiment: Json | str) -> Json:
        """The results of `lambdabed compare`, for an experiment or a shipped one's name."""
        path = self.folder / f"experiment-{secrets.token_hex(4)}.yaml"
        path.write_text(json.dumps(experiment))
        results: Json = json.loads(call(
            self.command, "compare", experiment if isinstance(experiment, str) else path, "--json",
            "--output", path.with_suffix(""), timeout=None))
        return results

    def side_by_side(
        self, variants: Mapping[str, Words], measure: Callable[[Words], Json], effort: int = 1,
        most: int | None = None,
    ) -> dict[str, list[Json]]:
        """Runs the variants in turn, again and again, so that the machine's moods hit all."""
        results: dict[str, list[Json]] = {name: [] for name in variants}
        for repeat in range(effort * min(self.repeats, most or self.repeats)):
            for name in list(variants)[:: -1 if repeat % 2 else 1]:
                results[name].append(measure(variants[name]))
        return results


def star(hosts: int, rate: str, mtu: int = 1500, slots: int = 1, **link: object) -> Json:
    return {"tree": [{"fanout": hosts, "rate": rate, **link}], "mtu": mtu, "slots": slots}


def pingpong(cluster: Cluster, btl: Words, data: str, sizes: str, iterations: int,
             ranks: int = 2, warmup: int = 4) -> Json:
    """Several pairs keep in step, as in the paper."""
    return cluster.job("-np", ranks, *btl, "lambdabed-pingpong", "--json", "--data", data,
                       "--size", sizes, "--iterations", iterations, "--warmup", warmup,
                       *["--sync"] * (ranks > 2))


def median_of(results: Sequence[Json], value: Callable[[Json], float]) -> float:
    return statistics.median(value(result) for result in results)
