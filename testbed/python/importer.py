"""Turns a Mininet `Topo` into a topology file: `importer.py SCRIPT [TOPO]`. It runs the script.

The file goes to standard output, with what could not be carried over as comments at its top.
"""

import contextlib
import json
import os
import re
import runpy
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn

import mininet.net
from mininet.topo import Topo
from mininet.util import natural, splitArgs

FRAME = 1514  # bytes, for a queue that is given in packets
# As the parser of topologies has them.
LONGEST_NAME = 63  # bytes
GOOD_NAME = re.compile(r"(?!(h\d+|p\d+|o0|a0|head|lo|controller|up|down|set|list|all|default)$)"
                       r"[a-z][a-z0-9_]{0,11}")
TC_UNITS = {"": "us", "usec": "us", "usecs": "us", "msec": "ms", "msecs": "ms", "secs": "s"}


class Started(BaseException):
    """The script wants a network of its own, which is as far as it may go."""


def refuse(text: str) -> NoReturn:
    print(text, file=sys.stderr)
    sys.exit(2)


def hold_back(_network: object, topo: object = None, *more: object, **options: object) -> None:
    raise Started(topo, dict(zip(("switch", "host", "controller", "link"), more)) | options)


def offers(script: Path) -> dict[str, Any]:
    """By name: the entries of `topos`, and the script's own classes."""
    setattr(mininet.net.Mininet, "__init__", hold_back)
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script)]
    names = runpy.run_path(str(script), run_name="imported")
    found = {name: value for name, value in names.items() if isinstance(value, type)
             and issubclass(value, Topo) and value.__module__ == "imported"}
    return {**found, **names.get("topos", {})}


def build(script: Path, wanted: str) -> tuple[Any, dict[str, Any] | None]:
    """The Topo, and the other options of the script's Mininet() if it got that far."""
    try:
        known = offers(script)
    except SystemExit:
        refuse(f"{script} exits as it is loaded; put that under `if __name__ == '__main__':`")
    except Started as stop:
        if wanted or not isinstance(stop.args[0], Topo):
            refuse(f"{script} starts Mininet as it is loaded; put that under "
                   "`if __name__ == '__main__':`, and the network in a class derived from Topo")
        return stop.args[0], stop.args[1]
    name, arguments, options = splitArgs(wanted or (next(iter(known)) if len(known) == 1 else ""))
    if name not in known:
        refuse(f"{script}: give --topo with one of: {', '.join(known)}" if known else
               f"{script} has no class derived from Topo, and no dictionary `topos`; add one")
    return known[name](*arguments, **options), None


def plain(number: object) -> str:
    return format(Decimal(str(number)), "f")


def time_of(value: object) -> str:
    """To tc, a bare number is microseconds."""
    unit = str(value).strip().lstrip("0123456789.").strip()
    return str(value).strip().removesuffix(unit).strip() + TC_UNITS.get(unit, unit)


class Conversion:
    def __init__(self, topo: Any, network: dict[str, Any] | None) -> None:
        self.topo = topo
        self.notes: list[str] = []
        linked = {node for link in topo.links() for node in link}
        self.notes += [f"{node}: left out, as it has no link" for node in topo.nodes()
                       if node not in linked]
        self.hosts = sorted(linked.intersection(topo.hosts()), key=natural)
        self.names = {host: f"h{n}" for n, host in enumerate(self.hosts)}
        self.switches = sorted(linked.intersection(topo.switches()), key=natural)
        kept = {switch for switch in self.switches if GOOD_NAME.fullmatch(switch)}
        spare = (f"sw{n}" for n in range(2 * len(self.switches) + 1) if f"sw{n}" not in kept)
        self.names |= {name: name if name in kept else next(spare) for name in self.switches}
        renamed = [f"{old} is {new}" for old, new in self.names.items() if old != new]
        self.notes += [f"names: {', '.join(renamed)}"] * bool(renamed)
        if network is not None:
            self.notes.append("left out all that the script does after Mininet()")
            self.note_rest("Mininet()", network, set())
        for node in self.names:
            self.note_rest(node, topo.nodeInfo(node), {"isSwitch"})

    def note_rest(self, what: str, options: dict[str, Any], used: set[str]) -> None:
        rest = [f"{key}={getattr(value, '__name__', value)}" for key, value in options.items()
                if key not in used and value is not None
                and getattr(value, "__name__", "") != "TCLink"]
        self.notes += [f"{what}: left out {', '.join(rest)}"] * bool(rest)

    def link(self, one: str, other: str, options: dict[str, Any]) -> str:
        keys = {"rate": f"{plain(options['bw'])}Mbit" if options.get("bw") else "unlimited"}
        used = {"node1", "node2", "port1", "port2", "bw", "delay", "jitter", "loss"}
        keys |= {key: time_of(options[key]) for key in ("delay", "jitter") if options.get(key)}
        if options.get("loss"):
            keys["loss"] = f"{plain(options['loss'])}%"
        if options.get("max_queue_size") and options.get("bw"):
            keys["queue"] = f"{int(options['max_queue_size']) * FRAME}B"
            used.add("max_queue_size")
        self.note_rest(f"link {one}-{other}", options, used)
        settings = ", ".join(f"{key}: {value}" for key, value in keys.items())
        return f"  - {{between: [{self.names[one]}, {self.names[other]}], {settings}}}"

    def text(self, name: str) -> str:
        links: dict[frozenset[str], str] = {}
        for one, other, options in self.topo.links(sort=True, withInfo=True):
            if frozenset((one, other)) in links:
                self.notes.append(f"link {one}-{other}: left out a second one between them")
            else:
                links[frozenset((one, other))] = self.link(one, other, options)
        lines = [f"# {' '.join(note.split())}" for note in self.notes]
        name = os.fsencode(name)[:LONGEST_NAME].decode(errors="ignore")
        lines += [f"name: {json.dumps(name, ensure_ascii=False)}", f"hosts: {len(self.hosts)}",
                  f"switches: [{', '.join(self.names[switch] for switch in self.switches)}]"]
        return "\n".join([*lines, "links:", *links.values(), ""])


def main(script: Path, wanted: str = "") -> None:
    with os.fdopen(os.dup(1), "w") as output, contextlib.redirect_stdout(sys.stderr):
        os.dup2(2, 1)  # for what the script's own children print
        try:
            output.write(Conversion(*build(script, wanted)).text(script.stem))
        except (Exception, Started) as fault:
            refuse(f"{script}: {type(fault).__name__}: {fault}; correct the script or --topo")


main(Path(sys.argv[1]), *sys.argv[2:])
