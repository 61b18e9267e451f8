"""The workloads under plain mpirun on this machine, with no testbed."""

import collections
import csv
import itertools
import json
import os
import struct
import subprocess

import pytest

from harness import OPEN_MPI_5, ROOT, STAGE

BIN = STAGE / "bin"
ON_LOOPBACK = "" if OPEN_MPI_5 else "--mca oob_tcp_if_include lo"  # Open MPI 5 refuses that.
MPIRUN = (
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 120 --mca pml ob1"
    f" --mca btl self,vader --mca mpi_yield_when_idle 1 {ON_LOOPBACK}"
    " --mca odls_base_sigkill_timeout 0"
).split()
SMALL = "poisson --grid 12x13x18"


def launch(ranks, command, *paths, env=None):
    name, *options = command.split()
    exports = [word for item in (env or {}).items() for word in ("-x", "%s=%s" % item)]
    return subprocess.run(
        [*MPIRUN, "-np", str(ranks), *exports, BIN / f"lambdabed-{name}", *options, *paths],
        stdin=subprocess.DEVNULL, capture_output=True, text=True,
    )


def result_of(ranks, command, *paths, env=None):
    run = launch(ranks, command, *paths, "--json", env=env)
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert result["verified"] is True and all(result["checks"].values())
    assert result["seconds"] > 0 and result["ranks"] == ranks
    return result


def assert_refused(run, reason):
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.count(reason) == 1, run.stderr


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "tamper.so"
    source = ROOT / "workloads/tests/tamper.c"
    subprocess.run(["mpicc", "-shared", "-fPIC", "-o", library, source, "-lm"], check=True)
    return library


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "five.field"
    result_of(6, f"{SMALL} --split 1x2x3 --iterations 5 --save", path)
    return path


@pytest.fixture(scope="module")
def serial():
    return result_of(1, f"{SMALL} --iterations 12")


def sends_of(ranks, command, shim, folder):
    """The result, and how often each (source, destination, size) was sent."""
    result = result_of(ranks, command, env={"LD_PRELOAD": shim, "TAMPER_RECORD": folder})
    return result, collections.Counter(
        (rank, *map(int, line.split(",")))
        for rank in range(ranks)
        for line in (folder / str(rank)).read_text().split()
    )


def failed_checks(ranks, command, shim, fault, *paths):
    run = launch(ranks, command, *paths, "--json", env={"LD_PRELOAD": shim, "TAMPER": fault})
    result = json.loads(run.stdout)
    assert (run.returncode, result["verified"]) == (1, False)
    failed = {name for name, passed in result["checks"].items() if not passed}
    assert all(run.stderr.count(f'check "{name}" failed') == 1 for name in failed)
    return failed


@pytest.mark.parametrize("ranks, split", [(3, "3x1x1"), (10, "10x1x1"), (12, "2x2x3"), (7, None)])
def test_poisson_is_the_same_for_every_split(serial, ranks, split):
    options = f"--split {split} --sync" if split else ""
    result = result_of(ranks, f"{SMALL} --iterations 12 {options}")
    assert result["split"] == (split or "1x1x7")
    assert result["checksum"] == serial["checksum"]
    assert result["residual"] == pytest.approx(serial["residual"], rel=1e-12)
    assert "serial" in result["checks"]
    assert ("sync_seconds" in result) == bool(split)


def test_poisson_computes_the_jacobi_iteration(checkpoint):
    field = {p: (p[0] / 11) ** 2 for p in itertools.product(range(12), range(13), range(18))}
    inner = list(itertools.product(range(1, 11), range(1, 12), range(1, 17)))
    for _ in range(5):
        field |= {
            (i, j, k): 0.2 * field[i, j, k] + 0.8 / 6 * sum(
                field[i + d, j, k] + field[i, j + d, k] + field[i, j, k + d] for d in (-1, 1)
            )
            for i, j, k in inner
        }
    data = checkpoint.read_bytes()
    assert struct.unpack_from("<16s5Q", data) == (b"lambdabed-field\0", 1, 12, 13, 18, 5)
    values = struct.unpack(f"<{len(inner)}f", data[72:])
    assert values == pytest.approx([field[point] for point in inner], abs=1e-6)


def test_poisson_reports_its_work_and_its_traffic(shim, tmp_path):
    command = "poisson --size XS --split 1x1x2 --iterations 4 --verify quick"
    result, sends = sends_of(2, command, shim, tmp_path)
    face = 30 * 30 * 4
    assert sends == {(0, 1, face): 5, (1, 0, face): 5}
    assert (result["halo_messages"], result["halo_bytes"]) == (8, 8 * face)
    assert result["grid"] == "32x32x64" and "serial" not in result["checks"]
    assert result["mflops"] * result["seconds"] == pytest.approx(34 * 30 * 30 * 62 * 4 / 1e6)
    assert 0 < result["halo_seconds"] < result["communication_seconds"] < result["seconds"]


def test_a_checkpoint_resumes_with_another_split(checkpoint, serial, tmp_path):
    path = tmp_path / "copy.field"
    path.write_bytes(checkpoint.read_bytes())
    result = result_of(4, f"{SMALL} --split 2x2x1 --iterations 7 --load", path, "--save", path)
    assert (result["final_iteration"], result["checksum"]) == (12, serial["checksum"])
    assert struct.unpack_from("<2Q", path.read_bytes(), 48) == (12, int(serial["checksum"], 16))
    assert os.listdir(tmp_path) == [path.name]


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 2]) + data[offset + 1:]


@pytest.mark.parametrize("spoil, reason", [
    (lambda data: data[:-1], "is truncated: 7111 bytes instead of 7112"),
    (lambda data: data[:30], "is truncated within its header"),
    (lambda data: b"name: star-2\n", "is not a checkpoint"),
    (lambda data: flipped(data, 16), "has format version 3"),
    (lambda data: flipped(data, 48), "has a damaged header"),
    (lambda data: flipped(data, 7000), "checksum does not match"),
])
def test_a_bad_checkpoint_is_refused(checkpoint, tmp_path, spoil, reason):
    path = tmp_path / "bad.field"
    path.write_bytes(spoil(checkpoint.read_bytes()))
    assert_refused(launch(2, f"{SMALL} --load", path), reason)


def test_a_checkpoint_of_another_grid_is_refused(checkpoint):
    assert_refused(launch(2, "poisson --grid 13x12x18 --load", checkpoint), "use --grid 12x13x18")


def test_an_unusable_destination_is_refused_before_the_run(tmp_path):
    endless = f"{SMALL} --iterations 1000000000 --save"
    assert_refused(launch(2, endless, tmp_path / "absent/x"), "No such file or directory")
    assert_refused(launch(2, endless, tmp_path), "not a regular file")


@pytest.mark.parametrize("fault, check", [("flip 1 3 0", "halos"), ("flip 1 5 0", "gather")])
def test_a_failed_run_keeps_the_old_checkpoint(shim, tmp_path, fault, check):
    path = tmp_path / "old.field"
    path.write_text("old")
    failed = failed_checks(2, f"{SMALL} --iterations 2 --verify quick --save", shim, fault, path)
    assert failed == {check}
    assert path.read_text() == "old" and os.listdir(tmp_path) == [path.name]


QUICK = f"{SMALL} --iterations 4 --verify quick"


@pytest.mark.parametrize("ranks, command, fault, checks", [
    # An edge value, which the benchmark's zero coefficients keep out of the result.
    (4, f"{SMALL} --iterations 4 --split 2x1x2", "flip 0 4 -4", {"halos"}),
    (2, QUICK, "repeat 1 3 0", {"halos"}),
    (2, QUICK, "shorten 1 1 0", {"halos"}),
    (2, f"{SMALL} --iterations 4", "wreck 1 3 0", {"halos", "convergence", "serial"}),
    (2, QUICK, "sum 1 2 0", {"reductions"}),
    (2, QUICK, "round 1 0 0", {"kernel"}),
    (2, "pingpong --size 100001 --data digits", "flip 0 22 -1", {"payload"}),
    (4, "pingpong --size 64 --data keys", "repeat 3 9 0", {"payload"}),
    (2, "pingpong --size 64 --data zeros", "shorten 1 1 0", {"payload"}),
    (2, "multigrid", "flip 1 30 0", {"halos"}),
    (2, "multigrid", "wreck 1 30 0", {"halos", "convergence", "reference"}),
    (2, "multigrid --exchange-only", "flip 1 30 -1", {"halos"}),
    (2, "multigrid --exchange-only", "repeat 1 6 0", {"halos"}),
])
def test_each_check_can_fail(shim, ranks, command, fault, checks):
    assert failed_checks(ranks, command, shim, fault) == checks


def test_pingpong_pairs_the_two_halves(shim, tmp_path):
    command = "pingpong --size 1,5MiB --iterations 7 --warmup 1 --data floats --sync"
    result, sends = sends_of(5, command, shim, tmp_path)
    assert {key: count for key, count in sends.items() if key[2]} == {
        (a, b, size): 8 for a, b in [(0, 2), (2, 0), (1, 3), (3, 1)] for size in (1, 5 << 20)
    }
    rows = result["pairs"]
    assert [(row["size"], row["a"], row["b"]) for row in rows] == [
        (1, 0, 2), (1, 1, 3), (5 << 20, 0, 2), (5 << 20, 1, 3)
    ]
    for row in rows:
        assert 0 < row["min_us"] <= min(row["median_us"], row["mean_us"])
        assert row["mbit_per_second"] == pytest.approx(8 * row["size"] / row["mean_us"])
    slowest = min(row["mbit_per_second"] for row in rows[2:])
    assert 0 < result["totals"][1]["mbit_per_second"] <= 2 * slowest * (1 + 1e-9)


def test_pingpong_times_one_chosen_pair():
    result = result_of(4, "pingpong --pair 3,1 --size 8 --iterations 5000")
    (pair,), (total,) = result["pairs"], result["totals"]
    assert (pair["a"], pair["b"], total["pairs"]) == (3, 1, 1)
    assert total["mbit_per_second"] == pytest.approx(pair["mbit_per_second"])
    assert result["seconds"] == pytest.approx(2 * 5000 * pair["mean_us"] / 1e6)


def test_multigrid_reaches_the_published_residual_on_any_ranks():
    results = [result_of(ranks, "multigrid --class S") for ranks in (1, 4, 32)]
    assert [result["split"] for result in results] == ["1x1x1", "2x2x1", "4x4x2"]
    assert len({result["checksum"] for result in results}) == 1
    for result in results:
        assert result["residual"] == pytest.approx(0.5307707005734e-4, rel=1e-10)


def test_exchange_only_sends_what_the_solver_sends(shim, tmp_path):
    command = "multigrid --grid 8 --iterations 2"
    _, solving = sends_of(16, f"{command} --sync", shim, tmp_path)
    _, exchanging = sends_of(16, f"{command} --exchange-only", shim, tmp_path)
    assert solving and solving == exchanging


def test_multigrid_sends_what_npb_sends(shim, tmp_path):
    _, sends = sends_of(64, "multigrid --class C --iterations 1 --exchange-only", shim, tmp_path)
    with open(ROOT / "workloads/traffic/npb-mg-c-64.csv") as file:
        npb = {
            (int(row["src"]), int(row["dst"]), int(row["size"])): int(row["count"])
            for row in csv.DictReader(file)
        }
    # NPB ran 21 cycles, and exchanged the finest faces 4 times outside them, against our once.
    assert npb == {
        key: 21 * (count - 1) + 4 if key[2] >= 8 * 128 * 128 else 21 * count
        for key, count in sends.items()
    }


@pytest.mark.parametrize("ranks, command, reason", [
    (3, "poisson --sizes\x1b M", 'unknown option "--sizes?"'),
    (2, "poisson --json --iterations", "--iterations needs a value: N"),
    (2, "poisson --iterations 0", '--iterations takes a whole number from 1 to 1000000000, not'),
    (2, "poisson --size M --grid 9x9x9", "not both"),
    (2, "poisson --split 1x1x4", "needs 4 ranks and the job has 2"),
    (2, "poisson --grid 3x9x9 --split 2x1x1", "2 ranks along an axis with 1 inner"),
    (2, "poisson --grid 3x3x3", "cannot be split among 2 ranks"),
    (2, "poisson --grid 8193x8193x8193", "GiB of memory"),
    (1, "pingpong", "needs two ranks"),
    (2, "pingpong --pair 0,2", "two different ranks from 0 to 1"),
    (3, "multigrid", "power of two, not 3"),
    (2, "multigrid --grid 48", "--grid takes a power of two"),
])
def test_bad_input_is_explained_once(ranks, command, reason):
    assert_refused(launch(ranks, command), reason)


@pytest.mark.parametrize("command, words", [
    ("poisson --help", ["Usage:", "--split=IxJxK", "(default: 100)"]),
    ("pingpong --size 8", ["\npairs\n", "\ntotals\n", "verified               yes"]),
])
def test_text_is_printed_once(command, words):
    run = launch(2, command)
    assert run.returncode == 0
    assert [run.stdout.count(word) for word in words] == [1] * len(words)


def test_collectives_are_timed_by_size():
    rows = result_of(3, "collectives --size 100,64KiB --iterations 2")["times"]
    assert [(row["collective"], row["size"]) for row in rows] == [
        ("broadcast", 100), ("broadcast", 65536), ("allreduce", 100), ("allreduce", 65536),
        ("allgather", 96), ("allgather", 65532), ("alltoall", 96), ("alltoall", 65532)]
    assert all(0 < row["min_us"] <= row["mean_us"] <= row["max_us"] for row in rows)
    assert_refused(launch(3, "collectives --size 8"), "give at least 12")


def test_training_learns_the_same_on_any_number_of_ranks():
    one, three = (result_of(ranks, f"training --width 50 --batch {12 // ranks} --iterations 20")
                  for ranks in (1, 3))
    assert one["loss"] < one["first_loss"] / 2
    assert three["loss"] == pytest.approx(one["loss"], rel=1e-4)


@pytest.mark.parametrize("command, fault, checks", [
    *(("collectives --size 1KiB --iterations 1 --warmup 0", f"element 1 {nth} 1", {"results"})
      for nth in (1, 2, 3, 4)),
    ("training --width 20", "element 1 3 1", {"sums", "replicas"}),
    ("training --width 20", "element 1 3 100000", {"sums", "replicas", "descent"}),
])
def test_a_wrong_collective_is_noticed(shim, command, fault, checks):
    assert failed_checks(2, command, shim, fault) == checks
