"""The MPI programs in programs/, built as a user would build them."""

import functools
import json
import tempfile
from pathlib import Path

import harness

SOURCES = Path(__file__).parent / "programs"
FOLDER = tempfile.TemporaryDirectory(prefix="lambdabed-programs-")


@functools.cache
def built(source, *flags, library=None):
    """`library` is one of ours, by its name for pkg-config."""
    program = Path(FOLDER.name) / Path(source).stem
    compiler = "mpicc" if source.endswith(".c") else "mpifort"
    defines = ["-D_GNU_SOURCE"] if source.endswith(".c") else []
    if library:
        flags += tuple(harness.call(
            "pkg-config", "--cflags", "--libs", library,
            env={"PKG_CONFIG_PATH": str(harness.STAGE / "lib/pkgconfig")}).stdout.split())
    harness.call(compiler, "-O2", "-Wall", "-Wextra", "-Werror", "-pthread", *defines,
                 SOURCES / source, "-o", program, *flags)
    return program


def scene(*words):
    return [harness.PYTHON, "-B", "-m", "mpi4py", SOURCES / "scenes.py", *words]


def parameters(**values):
    """parameters(compress="off") gives mpirun's words for btl_lambda_compress."""
    return [word for k, v in values.items() for word in ("--mca", f"btl_lambda_{k}", v)]


class Job:
    """A finished job on a cluster, with its report."""

    def __init__(self, cluster, *words, **options):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "report.json"
            self.output = cluster.mpirun("--report", path, *words, **options).stdout
            self.report = json.loads(path.read_text())
        self.ranks = self.report["jobs"][0]["ranks"]
        self.bytes = harness.bytes_by_kind(self.report["links"])

    def crossed(self, source, target):
        """The bytes from one node to the next, by the switch's counter."""
        directions = [each for link in self.report["links"] for each in link["directions"]]
        return sum(d["bytes"] for d in directions if (d["from"], d["to"]) == (source, target))

    def total(self, counter):
        return sum(rank[counter] for rank in self.ranks)
