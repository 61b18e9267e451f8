"""The distributed shared memory. dsm/tests explores its protocol."""

import json
import re

import pytest

import chromium
import harness
from mpi_programs import Job, built

EXACT = "tree: [{fanout: 4, rate: unlimited, delay: 5us}]\ncpu: {speed: unlimited}"
MODELS = ["sc", "pso"]
# The programs, the weak outcome, and the dividers with which PSO can show it.
LITMUS = {
    "SB": ("x1y?,y1x?", "0011", "-b"),
    "MP": ("x1y1,y?x?", "1011", "-"),
    "S": ("x2y1,y?x1", "121", "-"),
    "2+2W": ("x1y2,y1x2", "11", "-"),
    "LB": ("x?y1,y?x1", "1111", ""),
    "CoRR": ("x1,x?x?", "1010", ""),
    "WRC": ("x1,x?y1,y?x?", "11011", ""),
    "IRIW": ("x1,y1,x?y?,y?x?", "101011", ""),
}


@pytest.fixture(scope="module")
def ring(up_for_module):
    return up_for_module("staff-ring-4")


@pytest.fixture(scope="module")
def exact(up_for_module):
    return up_for_module(EXACT)


def program(name):
    return built(name, library="lambdabed-dsm")


def settings(**values):
    return {f"LAMBDABED_DSM_{name.upper()}": str(value) for name, value in values.items()}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("words", [["sort", "--keys", 1253, "--bits", 20],
                                   ["jacobi", "--side", 37, "--iterations", 5],
                                   ["counter", "--increments", 50]])
def test_an_application_gives_its_sequential_result(ring, model, words):
    job = Job(ring, f"lambdabed-dsm-{words[0]}", "--json", "--model", model, *words[1:])
    result = json.loads(job.output)
    assert result["verified"] and result["checks"] and result["seconds"] > 0
    assert (result["model"], result["ranks"]) == (model, 4)
    total = {name: sum(rank["dsm"][name] for rank in job.ranks) for name in job.ranks[0]["dsm"]
             if name != "model"}
    assert min(total[name] for name in ("read_misses", "write_misses", "read_stalls", "messages"))
    assert 0 < total["wire_bytes"] < job.bytes["direct"] and len(job.report["jobs"]) == 1
    if words[0] != "counter":
        assert total["read_hits"] and total["write_hits"]
        assert bool(total["write_stalls"]) == (model == "sc")
        assert bool(total["buffer_merges"]) == (model == "pso")


def test_a_miss_costs_its_messages_and_a_loop_that_polls_sees_the_store(exact):
    """A message takes two overheads and two links. The poller starts one message late, and then
    needs three: the invalidation, and its miss, which queues behind its acknowledgement."""
    job = Job(exact, "-np", 2, program("flag.c"))
    miss, *polls = map(int, job.output.split())
    message = 2 * 1000 + 2 * 5000
    assert miss == pytest.approx(2 * message, abs=1)
    assert polls == pytest.approx([2 * message + 1000] * 5, abs=100)  # a pass of the loop
    assert job.report["fidelity"]["verdict"] == "ok"


@pytest.mark.parametrize("model", MODELS)
def test_a_job_repeats_exactly(exact, up, model):
    words = "lambdabed-dsm-sort", "--json", "--model", model, "--keys", 300, "--bits", 16
    first, second = (Job(cluster, *words) for cluster in (exact, up(EXACT)))
    assert first.output == second.output and first.report["fidelity"]["verdict"] == "ok"
    assert [rank["dsm"] for rank in first.ranks] == [rank["dsm"] for rank in second.ranks]


def test_the_counters_add_up_to_the_accesses(ring, tmp_path):
    job = Job(ring, "lambdabed-dsm-jacobi", "--side", 16, "--iterations", 3)
    loads, stores = (sum(rank["dsm"][name] for rank in job.ranks for name in names) for names in [
        ("read_hits", "read_misses", "buffer_reads"),
        ("write_hits", "write_misses", "buffer_merges")])
    assert (loads, stores) == (3 * 4 * 14 * 14 + 16 * 16, 3 * 14 * 14 + 2 * 16 * 16)
    (tmp_path / "r.json").write_text(json.dumps(job.report))
    harness.lambdabed("report", tmp_path / "r.json")
    messages = sum(rank["dsm"]["messages"] for rank in job.ranks)
    assert f"messages: {messages} " in chromium.text_of_page(tmp_path / "r.html")


@pytest.mark.parametrize("values", [
    {"model": "pso"}, {"model": "SC", "cache": "1KiB"}, {"cache": 64, "line": 16, "entries": 3},
    {"line": "4KiB", "cache": "8 KiB"}])
def test_all_calls_keep_memory_right_also_in_a_tiny_cache(ring, tmp_path, values):
    job = Job(ring, program("memory.c"), "all", tmp_path / "flag", env=settings(**values))
    assert any(rank["dsm"]["evictions"] for rank in job.ranks) or "cache" not in values


def outcomes(cluster, model, cases, rounds):
    tests = [f"{rounds},{divider},{LITMUS[name][0]}" for name, divider in cases]
    lines = cluster.mpirun(program("litmus.c"), *tests, env=settings(model=model)).stdout
    assert len(lines.splitlines()) == len(cases)
    return {case: set(line.split()) for case, line in zip(cases, lines.splitlines())}


def test_pso_shows_its_weak_outcomes(exact):
    cases = [(name, divider) for name, test in LITMUS.items() for divider in test[2]]
    found = outcomes(exact, "pso", cases, 30)
    assert [case for case in cases if LITMUS[case[0]][1] not in found[case]] == []


@pytest.mark.parametrize("model", MODELS)
def test_forbidden_outcomes_never_show(exact, model):
    cures = {"": "-", "-": "b", "-b": "f"}
    cases = [(name, cures[test[2]] if model == "pso" else "-") for name, test in LITMUS.items()]
    for (name, _), seen in outcomes(exact, model, cases, 30).items():
        assert LITMUS[name][1] not in seen and len(seen) > 1, name


@pytest.mark.parametrize("how, cause", [
    ("beyond", "is out of range: that is byte 12304 from the allocation at 0x1000, which has"),
    ("null", "rank 1: a load at 0 is out of range"),
    ("freed", "is out of range"),
    ("unaligned", "is not aligned to 8 bytes"),
    ("unlock", "rank 1 unlocks 0x1000, which it does not hold"),
    ("get-null", "rank 1: the buffer of a get of 8 bytes is NULL"),
    ("put-null", "rank 1: the buffer of a put of 8 bytes is NULL"),
    ("threads", "rank 1 calls it from two threads at once"),
    ("threads-end", "rank 1 calls it from two threads at once"),
    ("early", "lambdabed_dsm_ranks is called before lambdabed_dsm_init"),
    ("keeps", "rank 1 ends with the lock 0x1000"),
    ("leaves", "are in different collective calls"),
    ("stops", "no answer from rank 1 on h1 for 60 ms"),
])
def test_a_fault_ends_the_job_with_its_cause(ring, how, cause):
    patience = settings(patience="60ms") if how == "stops" else {}
    done = ring.mpirun("--mca", "odls_base_sigkill_timeout", 0, "-np", 3, program("memory.c"), how,
                       env=patience, status=1)
    assert cause in done.stderr


def test_a_machine_without_the_memory_fails_the_allocation_on_all(ring):
    shown = ring.mpirun("-np", 2, program("memory.c"), "huge", env=settings(memory="4GiB")).stdout
    assert shown == "the machine of rank 1 has no memory for its part of 2 GiB\n" * 2


def test_the_scheduler_and_the_debugger_know_its_waits(ring):
    errors = ring.verb("submit", "-n", 3, program("memory.c"), "cycle", status=122).stderr
    assert "[0-2] waits in the shared memory for a lock" in errors
    shown = ring.verb("debug", "-n", 2, "--batch", "-ex", "b lambdabed_dsm_free", "-ex", "c", "-ex",
                      "[0] c", program("memory.c"), "cycle", env=settings(patience="300ms")).stdout
    assert "[0] waits in the shared memory for all ranks" in shown
    assert "[0] interrupted in lambdabed_dsm_free" in shown


def test_a_dead_rank_is_named_even_if_mpirun_lets_the_others_live(ring):
    done = ring.mpirun("--enable-recovery", "-np", 2, program("memory.c"), "dies", status=None)
    assert "cannot reach rank 1 on h1" in done.stderr


@pytest.mark.parametrize("values, cause", [
    ({"line": 48}, "LAMBDABED_DSM_LINE is 48, but must be a power of two from 16 to 4096"),
    ({"model": "tso"}, "choose sc or pso"), ({"cache": "much"}, "CACHE is 'much', but"),
    ({"patience": "soon"}, "LAMBDABED_DSM_PATIENCE: 'soon'"),
    ({"memory": "8KiB"}, "there is no room for 256 KiB of shared memory: rank 0 has 8 KiB left")])
def test_bad_settings_are_refused(ring, values, cause):
    assert cause in ring.mpirun("--mca", "odls_base_sigkill_timeout", 0, "-np", 2,
                                "lambdabed-dsm-sort", env=settings(**values), status=2).stderr


@pytest.mark.long
def test_64_ranks_sort_and_65_are_refused(up):
    cluster = up("{slots: 17, tree: [{fanout: 4, rate: unlimited}]}")
    job = Job(cluster, "-np", 64, "lambdabed-dsm-sort", "--keys", 31, "--bits", 8, "--json")
    assert json.loads(job.output)["verified"] and job.ranks[63]["dsm"]["invalidations"]
    assert "room for 64" in cluster.mpirun("-np", 65, "lambdabed-dsm-counter", status=2).stderr


def test_it_runs_under_the_gang_scheduler(run):
    done = run("staff-ring-4", "--quantum", "10ms", "--", "sh", "-c",
               'a() { lambdabed submit -n 4 lambdabed-dsm-$1; }; a "sort --keys 1000" & '
               'a "counter --increments 30" && wait $!')
    assert done.stdout.count("verified") == 2


def test_the_manuals_example_builds_and_runs(ring, tmp_path):
    manual = (harness.ROOT / "docs/dsm.md").read_text()
    (tmp_path / "example.c").write_text(manual.split("```c\n")[1].split("```")[0])
    ring.mpirun(built(str(tmp_path / "example.c"), "-std=c99", "-pedantic",
                      library="lambdabed-dsm"))


def test_the_manual_page_names_every_function():
    header = (harness.STAGE / "include/lambdabed/dsm.h").read_text().partition("From here on")[0]
    page = harness.call("man", "-l", harness.STAGE / "share/man/man3/lambdabed-dsm.3").stdout
    names = re.findall(r"lambdabed_dsm_(\w+)\(", header)
    assert len(names) > 15 and [name for name in names if f"{name}(" not in page] == []
