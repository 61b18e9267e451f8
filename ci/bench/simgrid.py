"""The same programs and network under SimGrid's SMPI."""

from pathlib import Path

from clusters import STOCK_TCP, Bench, Words, call
from repeats import seconds_of
from speed import ALL_TO_ALL, MULTIGRID, timed, timed_run
from tables import Table, figure

ROOT = Path(__file__).parents[2]
HOSTS, LEAF = 64, 16
# A host is as fast as this machine, and collectives are chosen as Open MPI chooses them.
OPTIONS = ["--cfg=smpi/host-speed:1Gf", "--cfg=smpi/coll-selector:ompi", "--log=root.thres:error"]


def platform() -> str:
    """The tree of hybrid-64."""
    hosts = [(f"h{host}", f"s{host // LEAF}", "1Gbps") for host in range(HOSTS)]
    leaves = [(f"s{leaf}", "root", "4Gbps") for leaf in range(HOSTS // LEAF)]
    return "\n".join([
        '<?xml version="1.0"?>',
        '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">',  # is never fetched
        '<platform version="4.1"><zone id="tree" routing="Floyd">',
        *(f'<host id="{name}" speed="1Gf"/>' for name, _, _ in hosts),
        *(f'<router id="{name}"/>' for name in ["root", *(name for name, _, _ in leaves)]),
        *(f'<link id="l{name}" bandwidth="{rate}" latency="0s" sharing_policy="SPLITDUPLEX"/>'
          for name, _, rate in hosts + leaves),
        *(f'<route src="{name}" dst="{above}"><link_ctn id="l{name}" direction="UP"/></route>'
          for name, above, _ in hosts + leaves),
        "</zone></platform>"])


def against_simgrid(bench: Bench) -> Table:
    table = Table("Against SimGrid's SMPI, on the tree of hybrid-64",
                  ["case", "SMPI predicts, ms", "we do, ms", "SMPI takes, s", "we take, s",
                   "of which start-up, s", "ratio"])
    description, hosts = bench.folder / "platform.xml", bench.folder / "hosts"
    description.write_text(platform())
    hosts.write_text("".join(f"h{host}\n" for host in range(HOSTS)))
    probe, program = bench.built("probe.c"), bench.folder / "simulated"
    start_up, _ = timed_run(bench, "hybrid-64", [*STOCK_TCP, probe, "compute", 0, 0])
    multigrid = [*ROOT.glob("workloads/multigrid/*.c"), *ROOT.glob("workloads/shared/*.c")]
    cases: list[tuple[str, Words, Words]] = [
        ("multigrid, class A", multigrid, MULTIGRID),
        ("all to all, 256 KiB a pair", [Path(__file__).with_name("probe.c")], [probe, *ALL_TO_ALL]),
    ]
    for case, sources, job in cases:
        call("smpicc", "-O3", "-fopenmp-simd", "-ffp-contract=off", "-D_GNU_SOURCE", f"-I{ROOT}",
             *sources, "-o", program, "-ljansson", "-lm")
        theirs, predicted = timed("smpirun", "-np", HOSTS, "-platform", description, "-hostfile",
                                  hosts, *OPTIONS, program, *job[1:])
        own, result = timed_run(bench, "hybrid-64", [*STOCK_TCP, *job])
        table.rows.append([case, figure(1000 * seconds_of(predicted)),
                           figure(1000 * seconds_of(result)), figure(theirs), figure(own),
                           figure(start_up), f"{own / theirs:.1f}×"])
    return table
