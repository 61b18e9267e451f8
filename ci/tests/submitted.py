"""Jobs under the gang scheduler."""

import contextlib
import json
from pathlib import Path

import harness
from mpi_programs import SOURCES, built


def shared():
    return built("shared.c", "-g", "-O0")


def mistakes():
    return built("mistakes.c", "-g", "-O0")


def line_of(mark, source="shared.c"):
    """The place in a program that has this comment."""
    comment = {".c": "/* {} */", ".py": "# {}", ".f90": "! {}"}[Path(source).suffix].format(mark)
    lines = (SOURCES / source).read_text().splitlines()
    return f"{source}:{[comment in line for line in lines].index(True) + 1}"


def listed(lab):
    return {job["id"]: job for job in lab.json("jobs")["jobs"]}


def held_until(path):
    """Words to put before a program, which then starts once the file exists."""
    return ["sh", "-c", 'until test -e "$0"; do sleep 0.05; done; exec "$@"', path]


def wait_until_stopped(process):
    stat = Path(f"/proc/{process.pid}/stat")
    harness.wait_until(lambda: ") T " in stat.read_text(), "the front end has stopped")


class Submitted:
    """A job in the background, with a mark in its environment."""

    def __init__(self, lab, *words, verb="submit", **options):
        self.lab, self.mark, known = lab, harness.unique_name(), listed(lab)
        self.front = lab.background(verb, *words, env={"MARK": self.mark}, **options)
        self.id = harness.wait_until(lambda: set(listed(lab)) - set(known), "it is listed").pop()

    def facts(self):
        return listed(self.lab)[self.id]

    def wait_until_it_is(self, *states):
        harness.wait_until(lambda: self.facts()["state"] in states, f"the job is {states}")

    def wait_for(self, text, stream="stderr"):
        assert any(text in line for line in getattr(self.front, stream))

    def wait_for_slices(self, more):
        turns = self.facts()["turns"]
        harness.wait_until(lambda: self.facts()["turns"] >= turns + more, "it has had time slices")

    def processes(self, name):
        """{id: state}"""
        found = {}
        for pid in harness.processes_with(f"MARK={self.mark}"):
            with contextlib.suppress(OSError):
                command, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")
                if command.endswith(f"({name}"):
                    found[pid] = rest[0]
        return found

    def finish(self, status, **options):
        """Returns its output and its errors, once nothing of it is left."""
        output, errors = self.front.communicate(timeout=harness.TIMEOUT, **options)
        assert status is None or self.front.returncode == status, (output, errors)
        harness.wait_until(lambda: not harness.processes_with(f"MARK={self.mark}"), "it is gone")
        return output, errors

    def kill(self):
        self.front.kill()
        self.finish(None)


def schedule_in(path):
    return json.loads(path.read_text())["schedule"]
