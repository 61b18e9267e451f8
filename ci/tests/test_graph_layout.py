"""The geometry of `graph`'s pictures: shapes are found from the links alone, and stay legible."""

import cmath
import collections
import itertools
import math
import re
import xml.etree.ElementTree as ElementTree

import pytest

import chromium
import graphs
import harness
from mpi_programs import scene

Box = collections.namedtuple("Box", "centre width height turn")
PAIRED_LEAVES = graphs.leaf_spine(6, 2, 3) + [("leaf0", "leaf1"), ("spine0", "spine1")]
UNEVEN_PODS = [link for link in graphs.fat_tree(4) if not {14, 15, "e7"} & set(link)]
LONG_NAMES = [tuple(node if isinstance(node, int) else f"wwwwmmmm_{node}" for node in link)
              for link in graphs.grid(3, 3, each=1)]

# Each has the line under its title, or None.
SHAPES = {
    "pair": (graphs.grid(2), "line of 2"),
    "long line": (graphs.grid(20, wraps=False), "line of 20"),
    "ring of 3": (graphs.grid(3, each=16), "ring of 3"),
    "ring of 4": (graphs.grid(4), "ring of 4"),
    "ring of 256": (graphs.grid(256), "ring of 256"),
    "mesh": (graphs.grid(3, 5, wraps=False, each=2), "5 × 3 mesh"),
    "torus of switches": (graphs.grid(8, 4, each=8), "8 × 4 torus"),
    "torus with long names": (LONG_NAMES, "3 × 3 torus"),
    "torus of 256": (graphs.grid(16, 16), "16 × 16 torus"),
    "3-D mesh": (graphs.grid(3, 2, 2, wraps=False), "3 × 2 × 2 mesh"),
    "3-D torus": (graphs.grid(3, 4, 5, each=3), "5 × 4 × 3 torus"),
    "3-D torus of 256": (graphs.grid(8, 8, 4), "8 × 8 × 4 torus"),
    "hypercube": (graphs.grid(*[2] * 7), "4 × 4 × 4 × 2 torus, or hypercube"),
    "fat tree": (graphs.fat_tree(4), "3 tiers of switches, with 4 pods"),
    "large fat tree": (graphs.fat_tree(10), "3 tiers of switches, with 10 pods"),
    "uneven pods": (UNEVEN_PODS, "3 tiers of switches, with 4 pods"),
    "leaf-spine": (graphs.leaf_spine(16, 8, 16), None),
    "paired leaves": (PAIRED_LEAVES, None),
    "dragonfly of pairs": (graphs.dragonfly(5, 2, 1), "dragonfly of 5 groups"),
    "dragonfly of 3": (graphs.dragonfly(3, 6, 4), "dragonfly of 3 groups"),
    "dragonfly": (graphs.dragonfly(9, 4, 2), "dragonfly of 9 groups"),
    "dragonfly of hosts": (graphs.dragonfly(7, 3, 0), "dragonfly of 7 groups"),
    "dragonfly with global cliques": (graphs.dragonfly(13, 4, 1), "dragonfly of 13 groups"),
    "large dragonfly": (graphs.dragonfly(16, 8, 2), "dragonfly of 16 groups"),
    "dragonfly+": (graphs.dragonfly_plus(5, 4, 2), "dragonfly of 5 groups"),
    "full mesh": (graphs.with_hosts(itertools.combinations(range(8), 2), 2), "full mesh of 8"),
    "torus without a link": (graphs.grid(5, 5)[1:], None),
    "sparse": (graphs.irregular(12, 4, 2), None),
    "sparse with 256 hosts": (graphs.irregular(64, 20, 4), None),
    "tangled": (graphs.irregular(40, 120, 1), None),
}


def points_in(text):
    numbers = [float(number) for number in re.findall(r"-?[\d.]+", text)]
    return [complex(x, y) for x, y in zip(numbers[::2], numbers[1::2])]


def flattened(points):
    if len(points) == 2:
        return points
    return [(1 - t)**3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d
            for a, b, c, d in (points[i:i + 4] for i in range(0, len(points) - 1, 3))
            for t in (step / 10 for step in range(11))]


def meets(box, a, b, margin=0.0):
    """Whether a segment enters the box."""
    middle, half = ((a + b) / 2 - box.centre) / box.turn, (b - a) / 2 / box.turn
    x, y = box.width / 2 + margin, box.height / 2 + margin
    return (abs(middle.real) < x + abs(half.real) and abs(middle.imag) < y + abs(half.imag)
            and abs((middle * half.conjugate()).imag) <= x * abs(half.imag) + y * abs(half.real))


def corners(box):
    return [box.centre + complex(x * box.width, y * box.height) / 2 * box.turn
            for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]


def sides(polygon):
    return zip(polygon, polygon[1:] + polygon[:1])


def is_inside(point, polygon):
    return abs(sum(cmath.phase((b - point) / (a - point)) for a, b in sides(polygon))) > math.pi


class Picture:
    def __init__(self, svg):
        root = ElementTree.fromstring(svg)
        self.size = complex(float(root.get("width")), float(root.get("height")))
        self.words = [each.text for each in root.findall("{*}text")]
        self.outlines = [points_in(each.get("points")) for each in root.findall("{*}polygon")]
        self.boxes = {}
        for node in root.findall("{*}g[@transform]"):
            x, y, *angle = map(float, re.findall(r"-?[\d.]+", node.get("transform")))
            size = [float(node.find("{*}rect").get(side)) for side in ("width", "height")]
            self.boxes[node.findtext("{*}text")] = Box(complex(x, y), *size,
                                                       cmath.rect(1, math.radians(sum(angle))))
        self.links, self.paths = {}, {}
        for path in root.findall(".//{*}path[{*}title]"):
            ends = re.search(r"(\w+)(?:-| to )(\w+)", path.findtext("{*}title")).groups()
            key = frozenset(ends) if ":" in path.findtext("{*}title") else ends
            self.links[key], self.paths[key] = flattened(points_in(path.get("d"))), path

    def nodes_on(self, line):
        xs, ys = [point.real for point in line], [point.imag for point in line]
        left, right, top, bottom = min(xs), max(xs), min(ys), max(ys)
        return {name for name, box in self.boxes.items()
                if left - box.width < box.centre.real < right + box.width
                and top - box.width < box.centre.imag < bottom + box.width
                and any(meets(box, a, b, 0.5) for a, b in zip(line, line[1:]))}

    def groups(self):
        return {frozenset(name for name, box in self.boxes.items() if is_inside(box.centre, each))
                for each in self.outlines}


@pytest.fixture
def draw(lambdabed, tmp_path):
    return lambda links, more="": Picture(lambdabed(
        "graph", harness.topology_argument(graphs.topology(links, more), tmp_path)).stdout)


def named(nodes, names=None):
    return frozenset(graphs.name_of(names[node] if names else node) for node in nodes)


@pytest.mark.parametrize("shape", SHAPES)
def test_nodes_stand_apart_and_a_link_touches_only_its_ends(draw, shape):
    links, line = SHAPES[shape]
    links, _ = graphs.shuffled(links)
    picture = draw(links)
    assert [word for word in picture.words[1:] if ":" not in word] == [line] * bool(line)
    assert set(picture.boxes) == named(graphs.nodes_of(links))
    assert set(picture.links) == {named(link) for link in links}
    for name, box in picture.boxes.items():
        assert picture.nodes_on(corners(box) + corners(box)[:1]) == {name}
    for ends, curve in picture.links.items():
        assert picture.nodes_on(curve) == ends
    for point in itertools.chain(*picture.links.values(), *map(corners, picture.boxes.values())):
        assert 0 < point.real < picture.size.real and 40 < point.imag < picture.size.imag - 40


def are_same(some, others):
    """Whether two sets of points are the same, but for rounding."""
    cells = {(round(p.real) + x, round(p.imag) + y) for p in others
             for x in (-1, 0, 1) for y in (-1, 0, 1)}
    return len(some) == len(others) and all((round(p.real), round(p.imag)) in cells for p in some)


@pytest.mark.parametrize("shape", sorted(set(SHAPES) - {"uneven pods", "paired leaves",
                                                        "dragonfly+"}))
def test_names_and_order_in_the_file_do_not_change_the_geometry(draw, shape):
    """Unequal parts that could change places, such as a dragonfly's groups with their global links,
    do follow the hosts' numbers."""
    links, _ = SHAPES[shape]
    pictures = draw(links), draw(graphs.shuffled(links, 2)[0])
    origins = [sum(box.centre for box in each.boxes.values()) / len(each.boxes)
               for each in pictures]
    assert are_same(*([box.centre - origin for box in each.boxes.values()]
                      for each, origin in zip(pictures, origins)))
    if "dragonfly" not in shape:
        assert are_same(*([sum(line) / len(line) - origin for line in each.links.values()]
                          for each, origin in zip(pictures, origins)))


def test_a_torus_has_its_hosts_in_reading_order(lambdabed):
    boxes = Picture(lambdabed("graph", "torus-16").stdout).boxes
    assert sorted(boxes, key=lambda name: (boxes[name].centre.imag, boxes[name].centre.real)) == [
        f"h{host}" for host in range(16)]


def test_pods_stay_together_and_few_links_cross(draw):
    links, names = graphs.shuffled(graphs.fat_tree(4))
    picture = draw(links)
    assert picture.groups() == {
        named([*range(4 * pod, 4 * pod + 4), *(f"{tier}{2 * pod + i}" for tier in "eg"
                                               for i in (0, 1))], names) for pod in range(4)}
    lines = [sorted(line, key=lambda end: end.imag) for line in picture.links.values()]
    crossings = sum(a.imag == c.imag and (a - c).real * (b - d).real < 0
                    for (a, b), (c, d) in itertools.combinations(lines, 2))
    # One in each pod, six in each plane of cores, and 24 between the two planes.
    assert crossings == 4 + 2 * 6 + 24


@pytest.mark.parametrize("groups, size", [(9, 4), (7, 3), (13, 4), (2, 5), (17, 8)])
def test_a_dragonflys_groups_stay_together_and_its_global_links_stand_out(draw, groups, size):
    links, names = graphs.shuffled(graphs.dragonfly(groups, size, 1))
    picture = draw(links)
    members = [range(group * size, (group + 1) * size) for group in range(groups)]
    expected = {named([*each, *(f"s{n}" for n in each)], names) for each in members}
    assert picture.groups() == expected
    looks = {(any(ends <= group for group in expected), path.get("stroke"),
              "global" in path.findtext("{*}title")) for ends, path in picture.paths.items()}
    assert {(is_local, is_global) for is_local, _, is_global in looks} == {(True, False),
                                                                           (False, True)}
    assert len(looks) == len({colour for _, colour, _ in looks}) == 2


@pytest.mark.parametrize("links", [graphs.grid(4, 4), graphs.grid(3, 3, each=2), graphs.grid(8),
                                   graphs.fat_tree(4), graphs.dragonfly(5, 4, 2),
                                   graphs.irregular(12, 4, 2)])
def test_the_awg_ring_joins_the_hosts_of_any_shape(draw, links):
    picture = draw(links, "awg: {}")
    count = sum(name.startswith("h") for name in picture.boxes)
    for hop in ((f"h{host}", f"h{(host + 1) % count}") for host in range(count)):
        assert picture.nodes_on(picture.links[hop]) == set(hop)


def test_a_runs_page_shows_the_loads_on_a_shape(lambdabed, root, tmp_path):
    path = harness.topology_argument(graphs.topology(graphs.grid(3, 2, wraps=False)), tmp_path)
    lambdabed("run", path, "--report", tmp_path / "run.json", "--",
              "mpirun", "--host", "h0,h1", *scene("transfer", 0, 1, 5000000, 1))
    lambdabed("report", tmp_path / "run.json", "--output", tmp_path / "run.html")
    with chromium.started() as browser:
        chromium.load(browser, tmp_path / "run.html")
        chromium.save(browser, "topology", tmp_path)
    picture = Picture((tmp_path / "topology.svg").read_text())
    widths = {ends: float(path.get("stroke-width")) for ends, path in picture.paths.items()}
    assert widths.pop(named([0, 1])) > 1 and list(widths.values()) == [1] * 6
    assert list(picture.paths)[-1] == named([0, 1])
