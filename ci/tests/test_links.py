"""Delay, jitter, loss and queues, from the file and changed live, and captures."""

import json
import re

import pytest

from harness import TIMEOUT, PYTHON, call, wait_until
from mpi_programs import parameters

EXACT = "\ncpu: {speed: unlimited, overhead: 0}\n"
TWO_LEAVES = "tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 1Gbit, %s}]" + EXACT
PING = 8 * 98  # bits on the wire

# Sends numbered datagrams of 1,000 bytes on the wire.
SENDER = """
import socket, sys, time
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for number in range(int(sys.argv[2])):
    out.sendto(b"%958d" % number, (sys.argv[1], 5000))
    time.sleep(float(sys.argv[3]))
"""
# Prints a line once it listens, and the numbers that came once its input ends.
RECEIVER = """
import select, socket, sys
listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
listener.setsockopt(socket.SOL_SOCKET, 33, 1 << 26)  # SO_RCVBUFFORCE
listener.bind(("", 5000))
print(flush=True)
numbers = []
while listener in select.select([listener, sys.stdin], [], [])[0]:
    numbers.append(int(listener.recv(2000)))
print(numbers)
"""


def round_trips(cluster, source, target, *words):
    """The least and the greatest, in seconds, and as exact as ping prints them."""
    shown = cluster.exec(source, "ping", "-c", 1, "-W", 10, *words, target).stdout
    least, _, greatest = re.search(r"= ([\d.]+)/([\d.]+)/([\d.]+)/", shown).groups()
    return float(least) / 1000, float(greatest) / 1000


def takes(seconds):
    return pytest.approx((seconds, seconds), abs=1.1e-6)


def direction_of(cluster, link, direction=0):
    return cluster.links()[link]["directions"][direction]


def datagrams_to_h2(cluster, count, pause=0):
    """From h0 across the root. Returns the numbers that arrive, once all are accounted for."""
    path = [("h0-s0", 0), ("s0-s2", 0), ("s1-s2", 1), ("h2-s1", 1)]

    def accounted():
        links = cluster.links()
        hops = [links[name]["directions"][direction] for name, direction in path]
        return hops[-1]["packets"] + sum(each["drops"] for each in hops)

    expected = accounted() + count
    with cluster.background("exec", "h2", "--", PYTHON, "-c", RECEIVER, stdin=-1) as receiver:
        receiver.stdout.readline()
        cluster.exec("h0", PYTHON, "-c", SENDER, "h2", count, pause)
        wait_until(lambda: accounted() >= expected, "every packet has arrived or been dropped")
        cluster.exec("h2", "sleep", 0.001)  # A link counts a frame before it delivers it.
        assert accounted() == expected
        return json.loads(receiver.communicate("")[0])


def test_each_link_of_a_path_delays_both_ways_and_others_do_not(up):
    cluster = up(TWO_LEAVES % "delay: 50ms")
    assert round_trips(cluster, "h0", "h2") == takes(4 * 0.05 + 8 * PING / 1e9)
    assert round_trips(cluster, "h0", "h1") == takes(4 * PING / 1e9)
    assert cluster.exec("h0", "ls", "/sys/class/net").stdout.split() == ["eth0", "lo", "mgmt0"]


def test_jitter_varies_the_delay_and_keeps_the_order(real_root, up):
    cluster = up(TWO_LEAVES % "delay: 20ms, jitter: 15ms")
    least, greatest = round_trips(cluster, "h0", "h2", "-c", 8, "-A")
    assert 4 * 0.005 < least < greatest - 0.01 < 4 * 0.035 - 0.01
    assert datagrams_to_h2(cluster, 500, 0.0002) == list(range(500))


def test_loss_is_as_asked_and_counted(real_root, up):
    cluster = up(TWO_LEAVES % "loss: 10%")
    arrived = datagrams_to_h2(cluster, 3000)
    assert 2280 < len(arrived) < 2580  # 81% is 2,430, give or take 21
    assert 240 < direction_of(cluster, "s0-s2")["drops"] < 360
    assert direction_of(cluster, "s0-s2")["emulator_drops"] == 0


@pytest.mark.parametrize("more", ["", ", delay: 1ms"])
def test_a_queue_holds_what_it_says_and_its_overflow_costs_no_other_link(real_root, up, more):
    cluster = up("tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 800kbit, queue: 10kB%s}]"
                 % more + EXACT)
    with cluster.background("exec", "h1", "--", "ping", "-c", 20, "-i", 0.02, "h0") as neighbour:
        arrived = datagrams_to_h2(cluster, 2000)
        assert " 0% packet loss" in neighbour.communicate()[0]
    # The queue, and then one for each 10 ms of the 16 in which they come.
    assert arrived == [*range(10), 1250]
    dropping = {name for name, link in cluster.links().items()
                if any(each["drops"] for each in link["directions"])}
    assert dropping == {"s0-s2"}


def test_a_link_changes_under_a_job_and_the_report_says_when(run, tmp_path):
    script = """
        mpirun lambdabed-pingpong --size 256KiB --iterations 10 --json &
        lambdabed link h0-s0 --delay 2ms >&2
        lambdabed link h1 s0 down >&2
        lambdabed link up H1 --rate 1Gbit >&2
        wait $!
    """
    done = run("star-2", "--report", tmp_path / "r.json", "--", "sh", "-ec", script)
    assert json.loads(done.stdout)["verified"]
    report = json.loads((tmp_path / "r.json").read_text())
    changes = [(c["name"], c["up"], c["rate"], c["delay_seconds"]) for c in report["link_changes"]]
    assert changes == [("h0-s0", True, 10**8, 0.002), ("h1-s0", False, 10**8, 0),
                       ("h1-s0", True, 10**9, 0)]
    assert all(0 < c["seconds"] < report["wall_seconds"] for c in report["link_changes"])


def test_a_job_outlives_a_second_without_its_link_by_tcps_timeouts_and_repeats(run):
    def seconds(events):
        done = run("tree: [{fanout: 2, rate: 100Mbit}]" + EXACT + events, "--strict", "--",
                   "mpirun", *parameters(compress="off"), "lambdabed-pingpong", "--json", "--size",
                   "100kB", "--iterations", 5, "--warmup", 0)
        result = json.loads(done.stdout)
        assert result["verified"]
        return result["seconds"]

    outage = "events: [{at: 30ms, link: h1, state: down}, {at: 1030ms, link: h1, state: up}]"
    first = seconds(outage)
    assert seconds(outage) == first
    # The third timeout finds the link up. Each is 200 ms and a round trip, doubled every time.
    assert 0.2 * (1 + 2 + 4) < first - seconds("") < 0.21 * (1 + 2 + 4)


def test_an_event_at_the_very_beginning_of_a_run_is_on_time(run, tmp_path):
    run(TWO_LEAVES % "delay: 1us" + "events: [{at: 10us, link: h1, rate: 10Gbit}]",
        "--report", tmp_path / "r.json", "--", "mpirun", "lambdabed-pingpong", "--size", "1kB")
    events = json.loads((tmp_path / "r.json").read_text())["events"]
    assert [event["seconds"] for event in events] == [1e-5]


def lossy_pingpong(run, topology, *placement):
    """The median microseconds of 100 kB one way. A timeout takes 200,000."""
    done = run(topology + EXACT, "--strict", "--timeout", "60s", "--", "mpirun", "-np", 2,
               *placement, "--mca", "btl", "self,tcp", "lambdabed-pingpong", "--json", "--size",
               "100kB", "--iterations", 40, "--warmup", 0)
    return json.loads(done.stdout)["totals"][0]["median_us"]


def test_a_loss_beyond_a_forwarding_host_is_repaired_without_a_timeout(run):
    line = ("hosts: 3\nlinks: [{between: [h0, h1], rate: 1Gbit},"
            " {between: [h1, h2], rate: 1Gbit, loss: 1%}]")
    assert lossy_pingpong(run, line, "--host", "h0,h2") < 5000


def test_a_loss_leaves_room_for_a_jumbo_frame_and_repeats(run):
    star = "mtu: 9000\ntree: [{fanout: 2, rate: 1Gbit, loss: 2%}]"
    assert lossy_pingpong(run, star) == lossy_pingpong(run, star) < 5000


def test_datagrams_that_linux_would_have_held_back_degrade_the_run(run):
    done = run("tree: [{fanout: 2, rate: 1Mbit, queue: 500kB}]" + EXACT, "--", "mpirun", "-np", 1,
               PYTHON, "-c", SENDER, "h1", 1000, 0)
    assert "the emulator dropped" in done.stderr


def test_a_capture_has_real_frames_at_their_emulated_times(up, tmp_path):
    cluster = up("tree: [{fanout: 2, rate: 100Mbit}]" + EXACT)
    take = ("import socket; s = socket.create_server(('', 5000)); print(flush=True); "
            "s.accept()[0].makefile('rb').read()")
    send = ("import socket, time; s = socket.create_connection(('h1', 5000)); "
            "print(time.time_ns()); s.sendall(bytes(range(181)) * 8 * 100)")
    with cluster.background("capture", "h1", "--output", tmp_path / "h1.pcap") as capture, \
            cluster.background("exec", "h1", "--", PYTHON, "-c", take) as receiver:
        assert "capturing" in capture.stderr.readline()
        receiver.stdout.readline()
        sent = int(cluster.exec("h0", PYTHON, "-c", send).stdout)
        receiver.wait(TIMEOUT)
        capture.terminate()
    with open(tmp_path / "h1.pcap") as file:
        shown = call("tcpdump", "--nano", "-tt", "-envvr", "-", "greater", 100, stdin=file).stdout
    frames = re.findall(r"^(\d+)\.(\d+) .*?length (\d+)", shown, re.M)
    times = [int(seconds + nanoseconds) for seconds, nanoseconds, _ in frames]
    sizes = [int(size) for *_, size in frames]
    assert max(sizes) == 1514 and sum(size - 66 for size in sizes) == 100 * 1448
    assert shown.count("(correct)") == len(frames) and "bad cksum" not in shown
    assert [b - a for a, b in zip(times, times[1:])] == [80 * size for size in sizes[1:]]
    # It follows the last acknowledgement of the handshake, of 66 bytes.
    assert times[0] - sent == pytest.approx(80 * (2 * 1514 + 66), abs=10)


def test_settings_come_and_go(up):
    cluster = up("tree: [{fanout: 2, rate: unlimited}]" + EXACT)
    cluster.verb("link", "h0", "--delay", "100ms")
    assert round_trips(cluster, "h1", "h0") == takes(0.2)
    cluster.verb("link", "h0", "--delay", "0", "--rate", "80kbit", "--queue", "1MiB")
    assert round_trips(cluster, "h1", "h0") == takes(2 * PING / 80e3)
    assert "h0-s0       host     up    unlimited\n" == cluster.verb(
        "link", "h0", "--rate", "unlimited").stdout
    for cut, mend in [(["down"], ["up"]), (["--loss", "100%"], ["--loss", "0"])]:
        cluster.verb("link", "h0", *cut)
        cluster.exec("h1", "ping", "-c", 1, "-W", 0.01, "h0", status=1)
        cluster.verb("link", "h0", *mend)
        cluster.exec("h1", "ping", "-c", 1, "-W", 0.01, "h0")


def test_a_bad_change_changes_nothing(up):
    cluster = up("star-2")
    before = cluster.json("link")
    for words, message in [
        (["h7", "down"], "has no link 'h7'"),
        (["--delay", "1ms"], "name the link"),
        (["h0", "down", "--rate", "100"], "--rate: '100' has no unit"),
        (["h0", "--rate", "1G", "--jitter", "1ms"], "more than the delay"),
        (["h0", "up", "down"], "has no link"),
    ]:
        assert message in cluster.verb("link", *words, status=2).stderr
    assert cluster.json("link") == before
