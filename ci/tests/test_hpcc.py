"""The HPC Challenge, unmodified, checks its own results."""

import shutil

import pytest

from mpi_programs import Job, parameters

pytestmark = pytest.mark.long

TIMEOUT = 900  # seconds; no input makes its section on latency and bandwidth smaller
RELAYS = """
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]
optical: {rate: 10Gbit, circuits: 1, connect: [[h1, h2]]}
"""
RING = "tree: [{fanout: 4, rate: 1Gbit}]\nmtu: 9000\nawg: {frame: 8KiB, write: 1GB/s, read: 1GB/s}"


@pytest.mark.parametrize("topology, path, kind", [(RELAYS, "auto", "optical"),
                                                  (RING, "awg", "awg")], ids=["relays", "ring"])
def test_hpcc_passes_its_own_checks(up, tmp_path, topology, path, kind):
    assert shutil.which("hpcc"), "Debian's hpcc package is missing"
    settings = ["", "", "HPL.out", 8, 1, 200, 1, 50, 0, 1, 2, 2, 16.0, 1, 2, 1, 4, 1, 2, 1, 1, 1, 1,
                1, 1, 2, 64, 0, 0, 1, 8, "", 0, 200, 0, 50]
    (tmp_path / "hpccinf.txt").write_text("".join(f"{line}\n" for line in settings))
    job = Job(up(topology), "-np", 4, *parameters(path=path), "hpcc", cwd=tmp_path,
              timeout=TIMEOUT)
    assert job.report["fidelity"]["verdict"] == "ok"
    output = (tmp_path / "hpccoutf.txt").read_text()
    summary = dict(line.split("=", 1) for line in output.split("Begin of Summary")[1].split()
                   if "=" in line)
    assert summary["Success"] == "1" and "FAILED" not in output and "PASSED" in output
    assert float(summary["PTRANS_residual"]) == 0
    assert float(summary["MPIRandomAccess_Errors"]) == 0
    assert float(summary["MPIFFT_maxErr"]) < 1e-12
    assert sum(link["bytes"] for link in job.report["links"] if link["kind"] == kind) > 1e6
    assert (job.total("relayed_bytes") > 1e6) == (kind == "optical")
