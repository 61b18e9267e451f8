"""The BTL costs no more than stock tcp where it has nothing to gain."""

import json

import pytest

from mpi_programs import Job, built, parameters


@pytest.fixture(scope="module")
def fast(up_for_module):
    return up_for_module("tree: [{fanout: 2, rate: 100Gbit}]\ncpu: {speed: unlimited}\n")


def pingpong(size, iterations):
    return ["lambdabed-pingpong", "--json", "--size", size, "--iterations", iterations]


@pytest.mark.parametrize("settings", [{"compress": "off"}, {"compress": "lz4"},
                                      {"compress": "off", "checksum": "all"}])
def test_large_messages_fill_their_buffers_and_nothing_else(fast, settings):
    done = fast.mpirun("-np", 2, *parameters(**settings), built("large_receives.c"))
    assert done.stdout == "passed\n"


def test_a_small_message_has_24_bytes_of_headers(fast):
    few, many = (Job(fast, "-np", 2, *pingpong(8, count)).ranks[1] for count in (1, 101))
    assert many["wire_bytes"] - few["wire_bytes"] == 100 * (8 + 24)


@pytest.mark.parametrize("settings, fragments", [({}, 6), ({"max_send_size": 65536}, 66),
                                                 ({"max_send_size": 4 << 20}, 3)])
def test_fragments_grow_on_a_fast_link_unless_their_size_is_set(fast, settings, fragments):
    """One of them is the answer to the other rank's rendezvous."""
    few, many = (Job(fast, "-np", 2, *parameters(compress="off", **settings),
                     *pingpong("4MiB", count)).ranks[1] for count in (1, 2))
    assert many["fragments"] - few["fragments"] == fragments


def test_data_that_compresses_to_nothing_does_not_hide_that_the_link_is_fast(fast):
    job = Job(fast, "-np", 2, *pingpong("1KiB", 50), "--data", "zeros")
    assert job.total("uncompressed_bytes") > 0.9 * job.total("payload_bytes")


def test_no_size_is_slower_than_under_stock_tcp_when_computation_is_free(fast):
    def times(*mca):
        job = Job(fast, "-np", 2, *mca, *pingpong("0,8,4KiB,64KiB,4MiB", 2))
        return [row["mean_us"] for row in json.loads(job.output)["totals"]]

    assert times(*parameters(compress="off")) == pytest.approx(
        times("--mca", "btl", "self,tcp"), rel=0.01)


STATED_SPEED = """
import array, fcntl, socket, struct
settings = array.array("B", struct.pack("I40x", 1))
fcntl.ioctl(socket.socket(), 0x8946, struct.pack("16sP16x", b"eth0", settings.buffer_info()[0]))
low, high = struct.unpack_from("12xH14xH", settings)
print(high << 16 | low)
"""


def test_an_interface_states_its_links_rate_and_the_codec_follows_a_change(up):
    cluster = up("tree: [{fanout: 2, rate: 100Gbit}]")

    def plain_share():
        job = Job(cluster, "-np", 2, *pingpong("4KiB", 20), "--data", "digits")
        return job.total("uncompressed_bytes") / job.total("payload_bytes")

    def megabits():
        return int(cluster.verb("exec", "h0", "--", "python3", "-c", STATED_SPEED).stdout)

    assert (megabits(), plain_share()) == (100_000, 1)
    for link in "h0-s0", "h1-s0":
        cluster.verb("link", link, "--rate", "10Mbit")
    assert megabits() == 10 and plain_share() < 0.02


def test_the_codec_suits_the_link_that_a_connection_leaves_by(up):
    """Each of h0 and h1 has its address on the slow link."""
    cluster = up("""hosts: 3
links:
  - {between: [h0, h2], rate: 10Mbit}
  - {between: [h1, h2], rate: 10Mbit}
  - {between: [h0, h1], rate: 100Gbit}""")

    def plain_share(hosts):
        job = Job(cluster, "--host", hosts, "-np", 2, *pingpong("4KiB", 20), "--data", "digits")
        return job.total("uncompressed_bytes") / job.total("payload_bytes")

    assert plain_share("h0,h1") == 1 and plain_share("h0,h2") < 0.02
