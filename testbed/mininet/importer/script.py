"""Runs a script dry, and finds the network that is meant.

The file goes to standard output, with what could not be carried over as comments at its top.
"""

import os
import sys
import traceback
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from mininet.link import TCLink
from mininet.net import Mininet
from mininet.topo import Topo
from mininet.util import splitArgs

from importer.conversion import Conversion, Inexpressible
from importer.dry_run import DryRun

MAX_LISTED_COMMANDS = 20


class Import:
    """It ends the process itself, since a script could catch an exception and carry on."""

    def __init__(self, script: Path, wanted: str = "") -> None:
        self.script, self.wanted = script, wanted
        self.names: dict[str, Any] = {}
        self.notes: list[str] = []
        self.output = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)  # for what the script and its children print
        sys.stdout = sys.stderr
        sys.path.insert(0, str(script.parent))
        sys.argv = [str(script)]
        self.dry_run = DryRun(self.started, self.refuse)

    def run(self) -> NoReturn:
        """As a program first, for its main function may give the network its size and rates."""
        if not self.wanted:
            failure = self.execute("__main__")
            if not failure:
                self.finish(self.sole_network())
            if not self.topos():
                self.refuse(f"{failure}; correct the script, or put its network in a class "
                            "derived from Topo")
            self.notes.append(f"as a program, the script fails: {failure}")
        failure = self.execute("imported")
        if failure:
            self.refuse(f"as it is loaded, {failure}; correct the script, or put that under "
                        "`if __name__ == '__main__':`")
        self.finish(self.build_topo())

    def refuse(self, text: str) -> NoReturn:
        lines = [*self.skipped_commands(), f"{self.script}: {text}"]
        print("\n".join(lines), file=sys.stderr, flush=True)
        os._exit(2)

    def line(self, frames: Iterable[traceback.FrameSummary]) -> str:
        lines = [frame.lineno for frame in frames if frame.filename == str(self.script)]
        return f" in line {lines[-1]}" if lines else ""

    def describe(self, fault: BaseException) -> str:
        place = self.line(traceback.extract_tb(fault.__traceback__))
        if isinstance(fault, SystemExit):
            return f"it exits{place}" + (f" with {fault.code!r}" if fault.code else "")
        return f"{type(fault).__name__}{place}: {fault}"

    def execute(self, name: str) -> str | None:
        """Returns why the script did not come to a good end."""
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(self.script)
        self.names = vars(module)
        self.dry_run.networks.clear()
        self.dry_run.skipped.clear()
        try:
            exec(compile(self.script.read_bytes(), str(self.script), "exec"), self.names)
        except SystemExit as stop:
            return self.describe(stop) if stop.code or name != "__main__" else None
        except Exception as fault:
            return self.describe(fault)
        return None

    def started(self, network: Any) -> NoReturn:
        if self.dry_run.runs_commands:
            self.refuse("its Topo starts a network itself; leave that to a main function")
        if self.wanted:
            self.finish(self.build_topo())
        self.notes.append("left out all that the script does once it starts or uses its network"
                          + self.line(traceback.extract_stack()))
        self.finish(self.sole_network() if network is None else network)

    def sole_network(self) -> Any:
        networks = self.dry_run.networks
        if len(networks) > 1:
            self.refuse(f"it makes {len(networks)} networks with Mininet() and calls start() on "
                        "none; start the one to import, or name a Topo with --topo")
        return networks[0] if networks else self.build_topo()

    def classes(self) -> dict[str, Any]:
        return {name: value for name, value in self.names.items() if isinstance(value, type)
                and issubclass(value, Topo) and value.__module__ == self.names["__name__"]}

    def topos(self) -> dict[str, Any]:
        """What the script offers to `mn --custom`, or else its classes."""
        listed = self.names.get("topos")
        return listed if isinstance(listed, dict) and listed else self.classes()

    def build_topo(self) -> Any:
        offered = self.topos()
        known = self.classes() | offered
        sole = next(iter(offered)) if len(offered) == 1 else ""
        name, arguments, options = splitArgs(self.wanted or sole)
        if name not in known:
            self.refuse(f"give --topo with one of: {', '.join(known)}" if known else
                        "it has no class derived from Topo and no dictionary `topos`; " +
                        ("leave out --topo" if name else "nor does it call Mininet(); add one"))
        if not self.wanted:
            self.notes.append(f"imported {name} with its default arguments; --topo gives others")
        try:
            with self.dry_run.running_commands():
                topo = known[name](*arguments, **options)
            return Mininet(topo, link=TCLink, controller=None)
        except (Exception, SystemExit) as fault:
            self.refuse(f"{self.describe(fault)}; correct the script, or give --topo "
                        f"{name},ARGUMENTS")

    def skipped_commands(self) -> list[str]:
        skipped = list(dict.fromkeys(self.dry_run.skipped))
        if len(skipped) > MAX_LISTED_COMMANDS:
            skipped[MAX_LISTED_COMMANDS:] = [f"{len(skipped) - MAX_LISTED_COMMANDS} more commands"]
        return [f"not run: {command}" for command in skipped]

    def finish(self, network: Any) -> NoReturn:
        try:
            if network.topo and not network.built:
                network.buildFromTopo(network.topo)
            if not network.links:
                self.refuse("its network has no links where it starts or ends; add them earlier")
            self.notes += self.skipped_commands()
            self.output.write(Conversion(network, self.notes).text(self.script.stem))
            self.output.flush()
        except Inexpressible as fault:
            self.refuse(str(fault))
        except Exception as fault:
            self.refuse(f"{self.describe(fault)}; correct the script")
        sys.stderr.flush()
        os._exit(0)
