"""Networks of well-known shapes, as lists of links, and as the topology files that users write.

A host is a number, and a switch is a name."""

import itertools
import random
from typing import Iterable, Union

Node = Union[int, str]
Links = list[tuple[Node, Node]]


def with_hosts(links: Iterable[tuple[int, int]], each: int) -> Links:
    """The vertices as switches with that many hosts, or at 0 as hosts with direct links."""
    edges = sorted({(min(link), max(link)) for link in links})
    if each == 0:
        return list(edges)
    count = 1 + max(b for _, b in edges)
    return [*((host, f"s{host // each}") for host in range(count * each)),
            *((f"s{a}", f"s{b}") for a, b in edges)]


def grid(*sizes: int, wraps: bool = True, each: int = 0) -> Links:
    places = [place[::-1] for place in itertools.product(*map(range, sizes[::-1]))]
    numbers = {place: number for number, place in enumerate(places)}
    return with_hosts(((numbers[p], numbers[p[:d] + ((p[d] + 1) % size,) + p[d + 1:]])
                       for p in places for d, size in enumerate(sizes)
                       if wraps or p[d] + 1 < size), each)


def fat_tree(ports: int) -> Links:
    half = ports // 2
    edges = range(ports * half)
    return [*((host, f"e{host // half}") for host in range(len(edges) * half)),
            *((f"e{e}", f"g{e // half * half + i}") for e in edges for i in range(half)),
            *((f"g{a}", f"c{a % half * half + i}") for a in edges for i in range(half))]


def leaf_spine(leaves: int, spines: int, each: int) -> Links:
    return [*((host, f"leaf{host // each}") for host in range(leaves * each)),
            *((f"leaf{a}", f"spine{b}") for a in range(leaves) for b in range(spines))]


def dragonfly(groups: int, size: int, each: int) -> Links:
    """Switch n is in group n // size. Each deals its global links out in the groups' order."""
    ports = -(-(groups - 1) // size)
    local = [(g * size + a, g * size + b) for g in range(groups)
             for a, b in itertools.combinations(range(size), 2)]
    return with_hosts(local + [(a * size + (b - 1) // ports, b * size + a // ports)
                               for a, b in itertools.combinations(range(groups), 2)], each)


def dragonfly_plus(groups: int, size: int, each: int) -> Links:
    leaves = range(groups * size)
    return [*((host, f"l{host // each}") for host in range(len(leaves) * each)),
            *((f"l{a}", f"s{a // size * size + i}") for a in leaves for i in range(size)),
            *((f"s{a * size + (b - 1) % size}", f"s{b * size + a % size}")
              for a, b in itertools.combinations(range(groups), 2))]


def irregular(count: int, extra: int, each: int, seed: int = 1) -> Links:
    """A random tree with some more links."""
    chance = random.Random(seed)
    tree = [(chance.randrange(vertex), vertex) for vertex in range(1, count)]
    pairs = list(itertools.combinations(range(count), 2))
    return with_hosts(tree + chance.sample(pairs, extra), each)


def nodes_of(links: Links) -> list[Node]:
    return list(dict.fromkeys(node for link in links for node in link))


def name_of(node: Node) -> str:
    return f"h{node}" if isinstance(node, int) else node


def shuffled(links: Links, seed: int = 1) -> tuple[Links, dict[Node, Node]]:
    """The same network with the names dealt out again and in another order, and the new names."""
    chance = random.Random(seed)
    names: dict[Node, Node] = {}
    for kind in int, str:
        nodes = [node for node in nodes_of(links) if isinstance(node, kind)]
        names.update(zip(nodes, chance.sample(nodes, len(nodes))))
    return [(names[a], names[b]) if chance.random() < 0.5 else (names[b], names[a])
            for a, b in chance.sample(links, len(links))], names


def topology(links: Links, more: str = "") -> str:
    nodes = nodes_of(links)
    switches = [node for node in nodes if isinstance(node, str)]
    return "".join([
        f"name: lab\nhosts: {len(nodes) - len(switches)}\n{more}\n",
        f"switches: [{', '.join(switches)}]\n" if switches else "", "links:\n",
        *(f"  - {{between: [{name_of(a)}, {name_of(b)}], rate: 1Gbit}}\n" for a, b in links)])
