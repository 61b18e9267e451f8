"""What `status`, `explain` and a timeout say while a link is down."""

import harness

TRIANGLE = """
hosts: 3
detection: never
links:
  - {between: [h0, h1], rate: 100Mbit}
  - {between: [h1, h2], rate: 100Mbit}
  - {between: [h2, h0], rate: 100Mbit}
"""
HYBRID = """
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 2, ports: 2, connect: [[h0, h1], [h0, h2]]}
"""


def await_down(cluster, *links):
    harness.wait_until(lambda: cluster.status()["down_links"] == list(links), f"{links} are down")


def cuts(cluster, *words):
    """Of a message's one path: the links that are down on each hop, and on the way back."""
    [path] = cluster.json("explain", *words)["ways"]
    hops = [(hop["network"], *hop["down_links"]) for hop in path["hops"]]
    assert path["cut"] == any(len(hop) > 1 for hop in hops)
    return hops, path["down_reply_links"]


def test_a_cut_route_is_named_and_the_cluster_still_counts_as_ready(up):
    cluster = up(TRIANGLE)
    assert cluster.status()["state"] == "ready"
    cluster.verb("link", "h0-h1", "down")
    lines = cluster.verb("status").stdout.splitlines()
    assert lines[0].endswith(": link-down") and lines[-1] == "trouble   link h0-h1 is down"
    assert cluster.status()["ready"]
    assert "direct   CUT: link h0-h1 is down" in cluster.verb("explain", "h0", "h1").stdout
    other = cluster.verb("explain", "h0", "h2").stdout
    assert "CUT" not in other and "Off this path, link h0-h1 is down." in other

    for words in (["mpirun", "--timeout", 1, "-np", 2, "lambdabed-pingpong"],
                  ["submit", "--timeout", 1, "-n", 2, "lambdabed-pingpong"],
                  ["exec", "--timeout", 0.2, "h0", "--", "ping", "-c", 30, "h1"]):
        assert "link h0-h1 is down, which may be" in cluster.verb(*words, status=124).stderr
    assert "is down" not in cluster.mpirun("--host", "h0,h2", "lambdabed-pingpong", "--size",
                                           "1KiB").stderr

    cluster.verb("link", "h0-h1", "up")
    assert cluster.status()["state"] == "ready"
    assert cuts(cluster, "h0", "h1") == ([("direct",)], [])


def test_a_link_between_hosts_is_named_if_mininets_prompt_took_it_down(up):
    cluster = up(TRIANGLE)
    cluster.verb("shell", input="link h1 h0 down\n")
    assert cluster.status()["down_links"] == ["h0-h1"]
    cluster.verb("shell", input="link h0 h1 up\n")
    cluster.exec("h0", "ping", "-c", 1, "-W", 0.01, "h1")


def test_links_of_a_tree_and_of_circuits_also_from_mininets_prompt(up):
    cluster = up(HYBRID)
    assert [hop["links"] for hop in cluster.json("explain", "h1", "h3")["ways"][0]["hops"]] == [
        ["h1-o0", "h0-o0"], ["h0-o0.1", "h2-o0"], ["h2-s1", "h3-s1"]]
    cluster.verb("shell", input="link s0 s2 down\n")
    await_down(cluster, "s0-s2")
    assert cuts(cluster, "h0", "h2", "--size", 1) == ([("uplink", "s0-s2")], ["s0-s2"])
    assert cuts(cluster, "h0", "h2") == ([("circuit",)], ["s0-s2"])
    assert "way back is CUT: link s0-s2 is down" in cluster.verb("explain", "h0", "h2").stdout

    cluster.kill_controller()
    cluster.verb("link", "h2-o0", "down")
    harness.wait_until(lambda: cluster.status()["state"] == "link-down", "the controller is back")
    await_down(cluster, "s0-s2", "h2-o0")
    harness.wait_until(lambda: cuts(cluster, "h0", "h2")[0] == [("uplink", "s0-s2")],
                       "the circuit is avoided")

    cluster.verb("shell", input="link s0 s2 up\n")
    await_down(cluster, "h2-o0")
    assert "Off this path, link h2-o0 is down." in cluster.verb("explain", "h0", "h2").stdout


def test_a_ring_passes_over_a_link_that_is_down_and_says_so(up):
    cluster = up("awg-4")
    before = cluster.json("explain", "h0", "h2")["ways"][0]
    assert [hop["links"] for hop in before["hops"]] == [["h0-a0", "h1-a0"], ["h1-a0", "h2-a0"]]
    cluster.verb("link", "h1-a0", "down")
    harness.wait_until(lambda: cuts(cluster, "h0", "h2") == ([("ring",)], []), "h1 is passed over")
    harness.wait_until(lambda: cluster.status()["state"] == "link-down", "the ring has formed")
    assert "link h1-a0 is down" in cluster.verb("explain", "h0", "h1").stdout


def test_a_link_that_an_event_took_down_is_named(up):
    cluster = up(TRIANGLE + "events: [{at: 0s, link: h0-h1, state: down}]")
    cluster.mpirun("--host", "h0,h2", "lambdabed-pingpong", "--size", "1KiB")
    await_down(cluster, "h0-h1")


def test_a_run_that_fails_names_the_link(run):
    done = run(TRIANGLE, "--", "sh", "-c", "lambdabed link h1-h2 down; exit 3", status=3)
    assert "link h1-h2 is down, which may be" in done.stderr
