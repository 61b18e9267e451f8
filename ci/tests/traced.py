"""Jobs with a trace and a report."""

import json
from collections import Counter

import pytest

from mpi_programs import built

BTLS = {"lambda": ["--mca", "btl_lambda_compress", "off"],
        "tcp": ["--mca", "btl", "self,vader,tcp"]}
FREE = "cpu: {speed: unlimited}\n"


def scene(name):
    return [built("causes.c"), name]


class Traced:
    """`start` runs lambdabed with the options that it is given."""

    def __init__(self, folder, start):
        self.path = folder / "trace.json"
        self.errors = start("--trace", self.path, "--report", folder / "report.json").stderr
        self.report = json.loads((folder / "report.json").read_text())
        self.job = self.report["jobs"][0]
        self.events = json.loads(self.path.read_text())["traceEvents"]
        self.processes = self.names("process_name", "pid")

    def names(self, kind, key):
        return {e[key]: e["args"]["name"] for e in self.events if e["name"] == kind}

    def named(self, name, phase="X"):
        return [e for e in self.events if e["name"] == name and e["ph"] == phase]

    def spans_of(self, process):
        return [e for e in self.events if e["ph"] == "X" and self.processes[e["pid"]] == process]

    def call_around(self, event):
        """The name of the call that holds the end of a flow. A call may take no time."""
        time = nanoseconds(event["ts"])
        return next(e["name"] for e in self.spans_of(self.processes[event["pid"]])
                    if 0 <= time - nanoseconds(e["ts"]) < max(nanoseconds(e["dur"]), 1))

    def shares(self):
        """{(kind, name): its share of the job's time}, after checking that they are all of it."""
        parts = self.job["critical_path"]
        times = [part["seconds"] for part in parts]
        assert times == sorted(times, reverse=True)
        assert sum(times) == pytest.approx(self.job["seconds"], rel=1e-9)
        return Counter({(p["kind"], p["name"]): p["seconds"] / sum(times) for p in parts})

    def seconds(self, kind, name):
        return self.shares()[kind, name] * self.job["seconds"]


def nanoseconds(microseconds):
    return round(microseconds * 1000)


def on_cluster(cluster, folder, *words, verb="mpirun", **options):
    return Traced(folder, lambda *asks: cluster.verb(verb, *asks, *words, **options))


def on_its_own(run, topology, folder, *words, **options):
    return Traced(folder, lambda *asks: run(topology, *asks, *words, **options))
