"""Builds topologies. The keys and their values are those of docs/topology.md, and the command
checks them, so there is one set of rules."""

import copy
import json
import os
from pathlib import Path
from typing import Any, Self

from . import records
from .command import Invocation, operand
from .model import Model
from .records import FilePath


class Topology:
    """Topology(tree=[{"fanout": 4, "rate": "1Gbit"}], cpu={"speed": "unlimited"})"""

    def __init__(self, **keys: Any) -> None:
        self.keys: dict[str, Any] = copy.deepcopy({"name": "topology"} | keys)

    def __repr__(self) -> str:
        return f"Topology(**{self.keys!r})"

    @classmethod
    def load(cls, name_or_path: FilePath) -> Self:
        """The keys of a shipped topology or of a file. Every single value comes as a text."""
        # The command spells an experiment's topology out, and so reads the YAML for us.
        experiment = {"topology": os.fspath(name_or_path), "run": "true", "vary": {"seed": [1]}}
        with Invocation("validate", json=True) as call:
            return cls(**json.loads(call.run(call.input(experiment)).stdout)["topology"])

    def add_host(self) -> str:
        """Returns its name: h0, h1 and so on."""
        number = int(self.keys.get("hosts", 0))
        self.keys["hosts"] = number + 1
        return f"h{number}"

    def add_switch(self, name: str | None = None) -> str:
        """Returns its name, by default s0, s1 and so on."""
        switches = self.keys.setdefault("switches", [])
        name = name or f"s{len(switches)}"
        switches.append(name)
        return name

    def add_link(self, a: str, b: str, rate: str, **settings: Any) -> None:
        self.keys.setdefault("links", []).append({"between": [a, b], "rate": rate, **settings})

    def validate(self) -> Model:
        """Raises CommandError for a bad topology. It needs no root."""
        with Invocation("validate", json=True) as call:
            return records.decode(Model, json.loads(call.run(call.input(self.keys)).stdout))

    def save(self, path: FilePath) -> None:
        """Writes JSON, which the command reads as YAML."""
        text = json.dumps(self.keys, ensure_ascii=False, indent=2)
        Path(path).write_text(text + "\n", encoding="utf-8")


AnyTopology = Topology | FilePath  # or a shipped name


def topology_word(call: Invocation, topology: AnyTopology) -> str:
    return call.input(topology.keys) if isinstance(topology, Topology) else operand(topology)
