"""The JSON Schema and the parser agree."""

import json
import re

import jsonschema
import pytest
import yaml

import harness

SCHEMA = json.loads((harness.ROOT / "topologies/topology.schema.json").read_text())
STAR = "tree: [{fanout: 2, rate: 1G}]\n"
# A file with a place for one more key, and the path to that place's part of the schema.
TWO_LEAVES = "tree: [{fanout: 1, rate: 1G}, {fanout: 2, rate: 1G}]\n"
SECTIONS = [
    (STAR + "%s", []),
    ("tree: [{fanout: 1, rate: 1G, %s}]", ["tree", "items"]),
    (STAR + "optical: {rate: 1G, circuits: 1, %s}", ["optical"]),
    (STAR + "cpu: {%s}", ["cpu"]),
    (STAR + "optical: {rate: 1G, attach: hfast, blocks: {count: 1, ports: 2, %s}}",
     ["optical", "blocks"]),
    (STAR + "awg: {%s}", ["awg"]),
    (STAR + "links: [{between: [h0, h1], rate: 1G, %s}]", ["links", "items"]),
    (STAR + "links: [{between: [h0, h1], rate: 1G, back: {%s}}]", ["links", "items", "back"]),
    (STAR + "expect: [{run: x, %s}]", ["expect", "items"]),
    (STAR + "expect: [{run: x, bytes: {%s}}]", ["expect", "items", "bytes"]),
    (STAR + "events: [{at: 0, kill: controller, every: 1s, %s}]", ["events", "items"]),
    (STAR + "events: [{at: 0, traffic: {%s}}]", ["events", "items", "traffic"]),
]


def parse(text, folder):
    (folder / "t.yaml").write_text(text)
    return harness.lambdabed("validate", folder / "t.yaml", status=None)


def assert_agreed(text, folder):
    accepted = jsonschema.Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text))
    done = parse(text, folder)
    assert accepted == (done.returncode == 0), (text, done.stderr)
    return accepted


@pytest.mark.parametrize("template, path", SECTIONS)
def test_a_section_has_the_same_keys_and_bounds(tmp_path, template, path):
    part = SCHEMA
    for step in path:
        part = part["items"] if step == "items" else part["properties"][step]
    listed = parse(template % "qqqqqq: 1", tmp_path).stderr.rpartition(" are ")[2]
    assert set(listed.strip().split(", ")) == set(part["properties"])
    for key, rule in part["properties"].items():
        if rule.get("type") == "integer" and key not in ("hosts", "fanout"):
            low, high = rule["minimum"], rule["maximum"]
            text = template.replace("circuits: 1, ", "") if key == "circuits" else template
            if path[-1:] == ["blocks"]:
                text = re.sub(f"{key}: \\d, ", "", template)
            if (path, key) == (["optical"], "ports"):  # Only a leaf switch may have the most.
                text = TWO_LEAVES + "optical: {rate: 1G, attach: leaves, %s}"
            assert [assert_agreed(text % f"{key}: {number}", tmp_path)
                    for number in (low - 1, low, high, high + 1)] == [False, True, True, False]


def test_both_take_the_shipped_files_and_the_manuals(tmp_path):
    texts = [path.read_text() for path in harness.ROOT.glob("topologies/*.yaml")]
    for page in "README.md", "docs/topology.md", "docs/check.md", "docs/attachment.md":
        texts += re.findall(r"```yaml\n(.*?)```", (harness.ROOT / page).read_text(), re.DOTALL)
    assert len(texts) > 12 and all(assert_agreed(text, tmp_path) for text in texts)


@pytest.mark.parametrize("sizes, is_good", [
    ("torus, sides: [2, 3], hosts: 1, uplink: 2G, delay: 1us", True), ("torus, sides: [1]", False),
    ("torus, sides: [3], uplink: 2G", False), ("fat-tree, ports: 4, hosts: 3", True),
    ("fat-tree, ports: 3", False), ("fat-tree, ports: 4, groups: 2", False), ("mesh", False),
    ("dragonfly, groups: 2, routers: 1", False)])
def test_both_agree_on_a_shape(tmp_path, sizes, is_good):
    text = f"shape: {{rate: 1G, kind: {sizes}}}"
    assert assert_agreed(text, tmp_path) == is_good


@pytest.mark.parametrize("text", [
    "cpu:", "cpu: {speed: unlimited, overhead: 0, hosts: }", "dilation: auto",
    "routing: ecmp", "detection: never", "detection: 0",
    "events: [{at: 0, switch: s0, state: down, every: 1ms, times: 2}]",
    "events: [{at: 0, traffic: {from: h0, to: h1, rate: 1G, duration: 1s}}]",
    "cpu: {speed: 0.001, overhead: 2.5us, hosts: {h0: 1000000, h1: unlimited}}",
])
def test_both_take(tmp_path, text):
    assert assert_agreed(STAR + text, tmp_path)


@pytest.mark.parametrize("text", [
    "shape: {kind: torus, sides: [3], rate: 1G}\nlinks: []",
    "name: x", "hosts: 2", STAR + "hosts: 2", "tree: []", "tree: [{fanout: 2}]",
    "tree: [{fanout: 2, rate: 100}]", "tree: [{fanout: 2, rate: 1G, delay: 5}]",
    "tree: [{fanout: 2, rate: 1G, loss: some}]", STAR + "dilation: 0.5", STAR + "switches: [a]",
    STAR + "optical: {rate: 1G, circuits: 1, connect: [[h0, h0]]}", STAR + "expect: [{from: h0}]",
    STAR + "events: [{at: 1s}]", STAR + "expect: [{run: x, verdict: fine}]",
    STAR + "expect: [{from: h0, to: h1}]", STAR + "events: [{at: 0, rate: 1G}]",
    STAR + "expect: [{from: h0, to: h1, rate: 1G, status: 0}]",
    STAR + "events: [{at: 0, link: h0}]", STAR + "events: [{at: 0, switch: s0}]",
    STAR + "events: [{at: 0, switch: s0, state: up, rate: 1G}]", STAR + "routing: random",
    STAR + "events: [{at: 0, kill: s0, every: 1s}]", STAR + "detection: 5",
    STAR + "events: [{at: 0, traffic: {from: h0, to: h1, rate: unlimited, duration: 1s}}]",
    "tree: [{fanout: 2, rate: 100MB}]", STAR + "optical: {rate: 1G, circuits: 1, setup: '5'}",
    "tree: [{fanout: 2, rate: 1G, queue: 64K}]", "tree: [{fanout: 2, rate: 1G, loss: '0.1'}]",
    STAR + "optical: {rate: 1G, ports: 9}", STAR + "optical: {rate: 1G, attach: hfast}",
    STAR + "optical: {rate: 1G, blocks: {count: 1, ports: 2}}",
    STAR + "cpu: 2", STAR + "cpu: {speed: 0}", STAR + "cpu: {speed: 1000001}", STAR + "seed: 1.5",
    STAR + "cpu: {speed: 2GHz}", STAR + "cpu: {overhead: 1}", STAR + "cpu: {hosts: {s0: 1}}",
    STAR + "cpu: {hosts: {h0: 0.0009}}", STAR + "cpu: {hosts: [h0]}",
])
def test_both_refuse(tmp_path, text):
    assert not assert_agreed(text, tmp_path)
