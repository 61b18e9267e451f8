"""`lambdabed plan`, which needs no cluster: published metrics, and files as people save them.

"The paper" is that of Takizawa, Endo and Matsuoka; see docs/planning.md.
"""

import csv
import json

import pytest

from harness import ROOT, lambdabed

MG = ROOT / "workloads/traffic/npb-mg-c-64.csv"
SMALL = "src,dst,size,count\n0,4,10000,1200\n4,0,100,3\n"


def plan(method, circuits=None, *more, traffic=MG, topology="hybrid-64"):
    budget = [] if circuits is None else ["--circuits", circuits]
    return json.loads(lambdabed("plan", topology, "--traffic", traffic, "--method", method,
                                *budget, "--json", *more).stdout)


def greatest(made):
    return made["distance"]["partners"]["max"], made["distance"]["all"]["max"]


def test_the_help_offers_every_method_of_the_table():
    refusal = lambdabed("plan", "hybrid-16", "--method", "z" * 20, status=2).stderr
    methods, rest = refusal.split("; use ")[1].strip().split("; ")
    assert rest == "or name a planner's FILE.py"
    assert f"{methods} (or your own FILE.py)" in lambdabed("up", "--help").stdout
    assert " balanced (the default)" in lambdabed("plan", "--help").stdout


def test_the_tree_alone_has_the_papers_partners_table_and_distances():
    made = plan("none")
    assert made["partners_per_rank"] == 6 and made["circuits"] == []
    assert made["switch_pairs"] == [[0, 16, 0, 16], [16, 0, 16, 0], [0, 16, 0, 16], [16, 0, 16, 0]]
    assert greatest(made) == (72, 72)
    assert made["distance"]["all"]["mean"] == pytest.approx((15 * 32 + 48 * 72) / 63)
    assert made["placement"] == [f"h{rank}" for rank in range(64)]
    with MG.open() as file:
        leaving = sum(int(row["size"]) * int(row["count"]) for row in csv.DictReader(file)
                      if int(row["src"]) < 16 <= int(row["dst"]))
    assert made["bottleneck_seconds"] == pytest.approx(8 * leaving / 4e9, rel=0.001)


@pytest.mark.parametrize("circuits", [4, 5, 8, 11, 16])
def test_switch_reaches_the_papers_distances(circuits):
    made = plan("switch", circuits)
    assert greatest(made) == (65, 98) and len(made["circuits"]) == circuits
    assert made["circuits"][:4] == [["h0", "h16"], ["h1", "h49"], ["h17", "h33"], ["h32", "h48"]]


def test_the_text_has_the_same_metrics_as_the_json():
    made = plan("switch", 4)
    text = lambdabed("plan", "hybrid-64", "--traffic", MG, "--method", "switch", "--circuits", 4)
    near, far = made["distance"]["partners"], made["distance"]["all"]
    assert text.stdout.splitlines()[-3:] == [
        f"distance      to partners {near['mean']:.4g} on average and 65 at most; "
        f"to all {far['mean']:.4g} and 98",
        f"busiest link  {made['bottleneck_seconds']:.4g} s; "
        f"phase by phase, {made['phased_seconds']:.4g} s",
        f"estimate      {made['estimated_seconds']:.4g} s, with headers and latency"]


def test_too_few_circuits_leave_the_uplink_or_a_detour():
    assert greatest(plan("switch", 1)) == (72, 72)
    assert greatest(plan("switch", 3))[0] == 32 + 3 * 33


def test_communication_puts_heavy_partners_on_one_leaf(tmp_path):
    rows = [f"{a},{b},10000,{100 if a % 4 == b % 4 else 1}" for a in range(16) for b in range(16)]
    (tmp_path / "t.csv").write_text("\n".join(["src,dst,size,count", *rows]))
    for made in (plan(*words, traffic=tmp_path / "t.csv", topology="hybrid-16")
                 for words in (["communication"], ["balanced", None, "--place"])):
        leaves = [int(host[1:]) // 4 for host in made["placement"]]
        assert len(set(made["placement"])) == 16 and leaves == leaves[:4] * 4
    unplaced = plan("balanced", traffic=tmp_path / "t.csv", topology="hybrid-16")
    assert unplaced["placement"] == [f"h{rank}" for rank in range(16)]


def test_balanced_is_never_worse_than_the_tree_where_the_paper_is(tmp_path):
    tree = plan("none")["bottleneck_seconds"]
    assert plan("switch", 4)["bottleneck_seconds"] > 1.5 * tree
    assert plan("balanced", 0)["bottleneck_seconds"] == tree
    assert plan("balanced", 4)["bottleneck_seconds"] < tree / 1.1
    assert plan("balanced", 32)["bottleneck_seconds"] < tree / 1.4


@pytest.mark.parametrize("rows, budget", [
    ({(7, 13): 95, (5, 9): 147, (8, 12): 255}, 8),  # Relays for one pair could take h13's port,
    ({(0, 4): 900, (8, 12): 200, (9, 1): 200}, 3),  # or all of the budget,
    ({(0, 4): 900, (1, 5): 1, (8, 12): 200}, 2),  # and so could a light pair beside a heavy one.
])
def test_balanced_starves_no_pair(tmp_path, rows, budget):
    (tmp_path / "t.csv").write_text("src,dst,size,count\n" + "".join(
        f"{a},{b},1000000,{count}\n" for (a, b), count in rows.items()))
    made = plan("balanced", budget, traffic=tmp_path / "t.csv", topology="hybrid-16")
    for (a, b), count in rows.items():
        assert count == 1 or [f"h{min(a, b)}", f"h{max(a, b)}"] in made["circuits"]
    assert not made["shortest_paths"]
    assert made["phased_seconds"] <= 8e6 * max(rows.values()) / 1e9 * (1 + 1e-9)


def test_with_shares_the_greatest_distance_is_of_the_paths_that_are_used(tmp_path):
    (tmp_path / "two.yaml").write_text("tree: [{fanout: 1, rate: 1G}, {fanout: 2, rate: 1G}]\n"
                                       "optical: {rate: 99G, circuits: 1}")
    (tmp_path / "t.csv").write_text("src,dst,size,count\n0,1,9999,1\n1,0,9999,1")
    assert greatest(plan("balanced", traffic=tmp_path / "t.csv",
                         topology=tmp_path / "two.yaml")) == (1, 1)


def test_planning_is_not_bound_by_the_host_limit(tmp_path):
    (tmp_path / "big.yaml").write_text("tree: [{fanout: 16, rate: 1G}, {fanout: 64, rate: 1G}]\n"
                                       "optical: {rate: 32G, circuits: 256}")
    rows = [f"{rank},{(rank + 16) % 1024},100000,1" for rank in range(1024)]
    (tmp_path / "t.csv").write_text("\n".join(["src,dst,size,count", *rows]))
    for method in "switch", "communication", "balanced":
        made = plan(method, traffic=tmp_path / "t.csv", topology=tmp_path / "big.yaml")
        assert len(set(made["placement"])) == 1024 and made["bottleneck_seconds"] < 0.0128 / 2


@pytest.mark.parametrize("content", [
    b"\xef\xbb\xbfMy run;;;\r\n;;;\r\nCount;DST;Src; size \r\n1 200;4;0;10000,00\r\n3;0;4;100\r\n",
    SMALL.replace(",", "\t").encode("utf-16"),
    b'sep=,\r"src","dst","size","count",note\r0,4,"10,000",1200.0,"a ""b"",\nc"\r4,0,100,3\r,,,,',
    SMALL.encode() + b"src,dst,size,count\n",
])
def test_a_spreadsheets_file_gives_the_same_plan(tmp_path, content):
    (tmp_path / "plain.csv").write_text(SMALL)
    (tmp_path / "saved.csv").write_bytes(content)
    plain, saved = (plan("switch", traffic=tmp_path / name, topology="hybrid-16")
                    for name in ("plain.csv", "saved.csv"))
    assert saved == plain and plain["circuits"] == [["h0", "h4"]]


@pytest.mark.parametrize("one, other, phases", [
    ("halo", "HALO", 1), ("Über", "üBER", 1), ("ü", "u\u0308", 1), ("ｆｆｔ", "fft.", 1),
    ("x+", "x-", 2), ("ä", "ö", 2), ("\udce4", "\udcf6", 2), ("", "0", 2)])
def test_phase_labels_are_the_same_in_any_letter_case(tmp_path, one, other, phases):
    (tmp_path / "t.csv").write_bytes(
        f"src,dst,size,count,phase\n0,1,1000000,25,{one}\n2,3,1000000,25,{other}\n"
        .encode(errors="surrogateescape"))
    made = plan("none", traffic=tmp_path / "t.csv", topology="hybrid-16")
    assert made["phased_seconds"] == pytest.approx(2 * phases)


@pytest.mark.parametrize("content, message", [
    (SMALL + '"# partial profile without rank 1",,,\r\n', "t.csv:4: this profile is partial"),
    (SMALL + "\n1,2,8KiB,1\n", "t.csv:5: size is '8KiB'"),
    (SMALL + "1,2,8.192,1\n", "t.csv:4: size is '8.192'"),
    ("src;dst;size;count\n1;2;8,000;1", "t.csv:2: size is '8,000'"),
    (SMALL + "1,2,8,192,1\n", "t.csv:4: the row has 5 cells"),
    (SMALL + "1,-2,8,1\n", "t.csv:4: dst is '-2'"),
    (SMALL + "1,2,8\n", "t.csv:4: count is empty"),
    ("title\nsrc,dst,bytes,count\n", "t.csv:2: the header has no column 'size'"),
    ("src,dst,size,count,size\n", "two columns are called 'size'"),
    ("0,1,8,1\n", "no header row"),
    ("0,1,8,1\n" + SMALL, "t.csv:1: this row of numbers is above the header"),
    ('src,dst,size,count,note\n0,1,8,1,"\n0,2,8,1,"\n', "t.csv:2: a quote opens here"),
    ("src,dst,size,count\n", "no messages"),
    (SMALL + "16,0,8,1\n", "names rank 16"),
])
def test_a_bad_row_is_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    done = lambdabed("plan", "hybrid-16", "--traffic", tmp_path / "t.csv", status=2)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize("content, message", [
    ({"circuits": [["h0", "h4"], ["h0", "h8"]]}, "circuits[1]: h0 has no free optical port"),
    ({"circuits": [], "placement": ["h1", "h1"]}, "placement[1]: h1 has no free slot"),
    ({"circuits": [["h0", "h99"]]}, "no host 'h99'"),
    ({"circuits": [["h0", "h4"]],
      "shares": [{"from": "h1", "to": "h8", "relay": "h0", "share": 1}]},
     "shares[0]: the relay must"),
    ({"circuits": [["h0", "h1"]],
      "shares": [{"from": "h2", "to": "h1", "relay": "h0", "share": 1}]},
     "shares[0]: inside a leaf, the relay must be h2 itself"),
    ({"circuits": [["h0", "h4"]] * 9}, "the budget is 8"),
    ({"circuits": [], "Placement": ["h1"]}, 'did you mean "placement"?'),
    ({"circuits": [], "share": []}, 'did you mean "shares"?'),
    ({"circuits": [], "method": ["balanced"]}, '"method" must be a name'),
    ({"circuits": [], "shortest_paths": "true"}, "must be true or false"),
    ({"format": "1", "circuits": []}, "without quotes"),
    ({"format": 2, "circuits": []}, "this is no plan"),
])
def test_a_bad_plan_file_is_refused(tmp_path, content, message):
    (tmp_path / "p.json").write_text(json.dumps({"format": 1, **content}))
    assert message in lambdabed("up", "hybrid-16", "--plan-file", tmp_path / "p.json",
                                status=2).stderr
