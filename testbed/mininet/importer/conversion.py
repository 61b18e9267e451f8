"""Writes the topology file for a Mininet that a dry run has assembled."""

import json
import os
import re
from decimal import Decimal
from typing import Any

from mininet.link import TCIntf
from mininet.util import natural

FRAME = 1514  # bytes, for a queue that is given in packets
# As the parser of topologies has them.
MAX_NAME = 63  # bytes
GOOD_NAME = re.compile(r"(?!(h\d+|p\d+|o0|a0|head|lo|controller|up|down|set|list|all|default)$)"
                       r"[a-z][a-z0-9_]{0,11}")
UNSET = {"rate": "unlimited", "delay": "0", "jitter": "0", "loss": "0", "queue": "8MiB"}
DECIMAL_PLACES = {"ns": 0, "us": 3, "ms": 6, "s": 9, "Mbit": 6, "%": 7}
TC_TIME = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:([num]?s)(?:ecs?)?)?", re.I)
SHAPING = ("bw", "delay", "jitter", "loss", "max_queue_size")
INTERNAL = {"isSwitch", "batch", "port", "moveIntfFn", "mac"}


class Inexpressible(Exception):
    """No topology file says what the script says."""


def shown(value: object) -> str:
    """Not a function's address, which would differ from one import to the next."""
    return str(getattr(value, "__name__", type(value).__name__ if callable(value) else value))


class Conversion:
    def __init__(self, network: Any, notes: list[str]) -> None:
        self.network = network
        self.notes = list(notes)
        self.links = []
        members = {*network.hosts, *network.switches}
        for link in network.links:
            if {link.intf1.node, link.intf2.node} <= members:
                self.links.append(link)
            else:
                self.notes.append(f"link {link.intf1.node}-{link.intf2.node}: left out, as an end "
                                  "is neither a host nor a switch")
        linked = {end.node.name for link in self.links for end in (link.intf1, link.intf2)}
        self.notes += [f"{node}: left out, as it has no link"
                       for node in network.hosts + network.switches if node.name not in linked]
        self.hosts = sorted(linked.intersection(map(str, network.hosts)), key=natural)
        self.names = {host: f"h{n}" for n, host in enumerate(self.hosts)}
        self.switches = sorted(linked.difference(self.hosts), key=natural)
        kept = {switch for switch in self.switches if GOOD_NAME.fullmatch(switch)}
        spare = (f"sw{n}" for n in range(2 * len(self.switches) + 1) if f"sw{n}" not in kept)
        self.names |= {name: name if name in kept else next(spare) for name in self.switches}
        renamed = [f"{old} is {new}" for old, new in self.names.items() if old != new]
        self.notes += [f"names: {', '.join(renamed)}"] * bool(renamed)
        self.note_rest("Mininet()", dict(sorted(network.options.items())), set())
        self.notes += [f"{node}: left out, as a cluster has its own controller"
                       for node in network.controllers if not network.topo]
        for name in self.names:
            self.note_node(network[name])

    def note_rest(self, what: str, options: dict[str, Any], used: set[str]) -> None:
        rest = [f"{key}={shown(value)}" for key, value in options.items()
                if key not in used and value is not None and shown(value) != "TCLink"]
        self.notes += [f"{what}: left out {', '.join(rest)}"] * bool(rest)

    def note_node(self, node: Any) -> None:
        self.note_rest(node.name, node.options, INTERNAL - {"mac"})
        self.notes += [f"{node}: left out the interface {interface}, which is no link's end"
                       for interface in node.intfList() if not interface.link]

    def quantity(self, what: str, key: str, number: object, unit: str) -> str:
        exact = Decimal(str(number))
        rounded = round(exact, DECIMAL_PLACES[unit])
        text = f"{rounded.normalize():f}{unit}"
        if rounded != exact:
            if not rounded and key == "bw":
                raise Inexpressible(f"{what}: bw={number} is less than a bit a second; raise it")
            self.notes.append(f"{what}: rounded {key} {number}{unit} to {text}")
        return text

    def duration(self, what: str, key: str, value: object) -> str:
        """To tc, a bare number is microseconds."""
        match = TC_TIME.fullmatch(str(value).strip())
        if not match:
            raise Inexpressible(f"{what}: {key}={value!r} is no time; write it as in '5ms'")
        return self.quantity(what, key, match[1], (match[2] or "us").lower())

    def direction(self, what: str, interface: Any) -> dict[str, str]:
        """The keys for what leaves through the interface."""
        options = getattr(interface, "shaping", interface.params)
        rate, loss, packets = (options.get(key) for key in ("bw", "loss", "max_queue_size"))
        keys = {"rate": self.quantity(what, "bw", rate, "Mbit") if rate else "unlimited"}
        keys |= {key: self.duration(what, key, options[key]) for key in ("delay", "jitter")
                 if options.get(key)}
        if loss:
            keys["loss"] = self.quantity(what, "loss", loss, "%")
        if packets and rate:
            keys["queue"] = f"{int(packets) * FRAME}B"
        self.note_rest(what, options, {*SHAPING, *INTERNAL} - (set() if rate else {SHAPING[-1]}))
        if keys != {"rate": "unlimited"} and not hasattr(interface, "shaping"):
            self.notes.append(f"{what}: kept its settings, which Mininet ignores without TCLink")
        elif rate and float(rate) > TCIntf.bwParamMax:
            self.notes.append(f"{what}: kept bw={rate}, although Mininet ignores more than "
                              f"{TCIntf.bwParamMax}")
        return keys

    def link(self, link: Any) -> str:
        one, other = link.intf1.node.name, link.intf2.node.name
        what = f"link {one}-{other}"
        out, back = self.direction(what, link.intf1), self.direction(what, link.intf2)
        changed = {key: back.get(key, UNSET[key]) for key in out | back
                   if amount(out.get(key)) != amount(back.get(key))}
        if back["rate"] == "unlimited":
            changed.pop("queue", None)
        if changed:
            out["back"] = f"{{{listed(changed)}}}"
        if type(link).__module__ != "mininet.link":
            self.notes.append(f"{what}: left out cls={shown(type(link))}")
        return f"  - {{between: [{self.names[one]}, {self.names[other]}], {listed(out)}}}"

    def text(self, name: str) -> str:
        links = [self.link(link) for link in self.links]
        notes = (re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", note) for note in self.notes)
        lines = [f"# {note.strip()}" for note in dict.fromkeys(notes)]
        name = os.fsencode(name)[:MAX_NAME].decode(errors="ignore")
        lines += [f"name: {json.dumps(name, ensure_ascii=False)}", f"hosts: {len(self.hosts)}",
                  f"switches: [{', '.join(self.names[switch] for switch in self.switches)}]"]
        return "\n".join([*lines, "links:", *links, ""])


def listed(keys: dict[str, str]) -> str:
    return ", ".join(f"{key}: {value}" for key, value in keys.items())


def amount(text: str | None) -> Decimal:
    """A setting in its smallest unit, so that 1ms equals 1000us and 0ms equals none."""
    match = re.fullmatch(r"(-?[\d.]+)(.*)", text or "")
    return Decimal(match[1]).scaleb(DECIMAL_PLACES.get(match[2], 0)) if match else Decimal(0)
