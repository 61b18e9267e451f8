"""Public MPI programs, as Debian builds them, under our defaults and under stock tcp."""

import functools
import json
import math
import operator
import re
import statistics
import sysconfig
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from clusters import STOCK_TCP, Bench, Cluster, Json, Words, call
from tables import Comparison, Table, Target

VARIANTS: dict[str, Words] = {"tcp": STOCK_TCP, "lambda": []}
NETWORKS: dict[str, Json | str] = {
    "tree-16": "tree-16",
    "hybrid-16": "hybrid-16",
    "10 Gbit/s": {"tree": [{"fanout": 4, "rate": "10Gbit"}, {"fanout": 4, "rate": "10Gbit"}]},
}
FOUR_RANKS: Words = ["--host", "h0,h1,h4,h5", "-np", 4]  # two on each of two leaves
NOISY = 0.25  # of the time spent computing, from which one run is too few
SCALAPACK = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "scalapack/openmpi-tests")
WAVEGUIDE = """
(set! geometry-lattice (make lattice (size 6 6 6)))
(set! geometry (list (make block (center 0 0 0) (size infinity 1 1)
                           (material (make medium (epsilon 12))))))
(set! sources (list (make source (src (make continuous-src (frequency 0.15)))
                          (component Ez) (center -1.5 0 0))))
(set! pml-layers (list (make pml (thickness 1))))
(set! resolution 8)
(run-until 8)
(print "energy: " (field-energy-in-box (volume (center 0 0 0) (size 4 4 4))) "\\n")
"""


@dataclass(frozen=True)
class Program:
    """Both functions work in the current folder."""

    prepare: Callable[[], Words]  # writes the input, and returns mpirun's last words
    result: Callable[[str], list[float]]  # from the output; empty if the program's own check failed
    tolerance: float = 1e-9


def write_lines(name: str, *lines: object) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def numbers(pattern: str, text: str) -> list[float]:
    return [float(word) for found in re.findall(pattern, text, re.MULTILINE)
            for word in found.split()]


def prepare_lammps() -> Words:
    return ["-np", 16, "lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]


def lammps_result(output: str) -> list[float]:
    return numbers(r"^ +250 (.*)", output)


def prepare_hpcc() -> Words:
    write_lines("hpccinf.txt", "", "", "HPL.out", 8, 1, 500, 1, 50, 0, 1, 2, 2, 16.0, 1, 2, 1, 4, 1,
                2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8, "", 0, 500, 0, 50)
    return [*FOUR_RANKS, "hpcc"]


def hpcc_result(_: str) -> list[float]:
    output = Path("hpccoutf.txt").read_text()
    Path("hpccoutf.txt").unlink()  # The next run would append to it.
    keys = "HPL_RnormI|PTRANS_residual|MPIRandomAccess_Errors|MPIFFT_maxErr"
    return numbers(rf"^(?:{keys})=(.*)", output) if "Success=1" in output else []


def prepare_meep() -> Words:
    Path("waveguide.ctl").write_text(WAVEGUIDE)
    return [*FOUR_RANKS, "meep", "waveguide.ctl"]


def meep_result(output: str) -> list[float]:
    return numbers(r"^energy: (.*)", output)


def prepare_scotch() -> Words:
    call("gmk_m3", 32, 32, 32, "mesh.grf")
    write_lines("parts.tgt", "cmplt 16")
    return ["-np", 16, "dgpart", 16, "mesh.grf", "mesh.map", "-Cd"]


def scotch_result(_: str) -> list[float]:
    """The partition depends on the order of arrivals, so its cut and its largest part must do."""
    quality = call("gmtst", "mesh.grf", "parts.tgt", "mesh.map")
    Path("mesh.map").unlink()
    return numbers(r"CommCutSz=(\S+)", quality) + numbers(r"Target.*\smax=(\d+)", quality)


def prepare_scalapack() -> Words:
    write_lines("QR.dat", "''", "''", "'QR.out'", 6, 1, "'QR'", 1, 600, 600, 1, 32, 32, 1, 4, 4,
                5.0)
    return ["-np", 16, SCALAPACK / "xdqr"]


def scalapack_result(output: str) -> list[float]:
    return numbers(r"^WALL.* PASSED +(\S+)", output)


PROGRAMS = {
    "LAMMPS": Program(prepare_lammps, lammps_result),
    "HPC Challenge": Program(prepare_hpcc, hpcc_result),
    "Meep": Program(prepare_meep, meep_result),
    "PT-Scotch": Program(prepare_scotch, scotch_result, tolerance=0.15),
    "ScaLAPACK": Program(prepare_scalapack, scalapack_result),
}


def run(cluster: Cluster, program: Program, words: Words, btl: Words) -> Json:
    path = cluster.folder / "report.json"
    output = call(cluster.command, "mpirun", "--name", cluster.name, "--report", path, *btl, *words)
    report = json.loads(path.read_text())
    job = report["jobs"][0]
    computing = statistics.mean(rank["compute_seconds"] for rank in job["ranks"])
    return {"ms": 1000 * job["seconds"], "computing": computing / job["seconds"],
            "verdict": report["fidelity"]["verdict"], "result": program.result(output)}


def agree(program: Program, one: list[float], other: list[float]) -> bool:
    return len(one) == len(other) > 0 and all(
        math.isclose(a, b, rel_tol=program.tolerance) for a, b in zip(one, other))


def compare(bench: Bench, cluster: Cluster, program: Program) -> dict[str, list[Json]]:
    measure = functools.partial(run, cluster, program, program.prepare())
    runs = bench.side_by_side(VARIANTS, measure, most=1)
    if any(first["computing"] > NOISY for first, in runs.values()) and bench.repeats > 1:
        for name, more in bench.side_by_side(VARIANTS, measure, most=4).items():
            runs[name] += more
    return runs


def against_stock(bench: Bench) -> Table:
    table = Comparison("Public programs on oversubscribed networks", "ms")
    for network, topology in NETWORKS.items():
        with chdir(bench.folder), bench.cluster(topology) as cluster:
            for name, program in PROGRAMS.items():
                runs, case = compare(bench, cluster, program), f"{name}, {network}"
                if not all(agree(program, each["result"], runs["tcp"][0]["result"])
                           for variant in runs.values() for each in variant):
                    table.faults.append(f"{case}, the result")
                table.add(case, runs, operator.itemgetter("ms"), Target(0.98), inverse=True)
    return table
