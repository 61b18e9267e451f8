"""`graph` draws what the file says."""

import xml.etree.ElementTree as ElementTree

import harness

ODD = """
name: '<b>&lt; "x" \\N'
tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 10Mbit, delay: 1ms}]
optical: {rate: 1Gbit, circuits: 2, connect: [[h0, h3]]}
awg: {}
"""


def texts(svg, tag):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(f".//{{*}}{tag}")]


def test_both_formats_have_every_node_and_keep_the_name_as_text(lambdabed, tmp_path):
    path = harness.topology_argument(ODD, tmp_path)
    svg = lambdabed("graph", path).stdout
    assert {'<b>&lt; "x" \\N', "h0", "h3", "s0", "s2"} <= set(texts(svg, "text"))
    assert {"s1-s2: 10 Mbit/s, delay 1 ms", "h0 to h3", "h3 to h0"} <= set(texts(svg, "title"))
    lambdabed("graph", path, "--output", tmp_path / "lab.DOT")
    drawn = texts(harness.call("dot", "-Tsvg", tmp_path / "lab.DOT").stdout, "text")
    assert {'<b>&lt; "x" \\N', "h3", "s2", "o0", "a0", "circuit"} <= set(drawn)
    assert drawn.count("1 Gbit/s") == 8


def test_an_unknown_format_writes_nothing(lambdabed, tmp_path):
    done = lambdabed("graph", "star-2", "--output", tmp_path / "a.png", status=2)
    assert "svg or dot" in done.stderr and list(tmp_path.iterdir()) == []


def test_the_readmes_picture_is_current(lambdabed):
    picture = harness.ROOT / "docs/hybrid-16.svg"
    assert lambdabed("graph", "hybrid-16").stdout == picture.read_text()
