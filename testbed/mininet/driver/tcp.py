"""Takes real time out of the hosts' TCP. The timekeeper stands in for what is turned off here."""

from .model import Topology

MAX_TRAIN = 64  # frames in one segmentation-offloaded packet, as in clock/keeper/packet.h

# For every route, also within a node and on the management network, since the clock goes on while
# the kernel waits for a timer. Reno does not pace, and every packet is acknowledged at once.
UNTIMED_OPTIONS = "congctl reno quickack 1"

# For emulated links, where the timekeeper repeats what is lost. A connection begins at full speed.
ROUTE_OPTIONS = f"{UNTIMED_OPTIONS} rto_min 120s initcwnd 4096 initrwnd 4096"

SETTINGS: dict[str, int | str] = {
    "tcp_early_retrans": 0,  # tail-loss probes
    "tcp_comp_sack_nr": 0,
    "tcp_autocorking": 0,
    "tcp_slow_start_after_idle": 0,
    "tcp_no_metrics_save": 1,
    "tcp_moderate_rcvbuf": 0,
    "tcp_min_tso_segs": MAX_TRAIN,  # or the real round trip would decide their number
    "tcp_tso_win_divisor": 255,
    "tcp_syn_retries": 127,
    "tcp_synack_retries": 127,
    "tcp_invalid_ratelimit": 0,
    "icmp_ratelimit": 0,
}

MIN_BUFFER = 5 * 1024 * 1024
MAX_BUFFER = 256 * 1024 * 1024
LINKS_A_PATH = 6  # of the longest delay; more than most paths have
CYCLES_A_ROUND_TRIP = 3  # of a schedule: two for a relayed frame, one for its acknowledgement


def _send_buffer(topology: Topology) -> int:
    """As much as Linux would grow it to, and more where the network is long and fast."""
    ways = [(link["kind"], way) for link in topology["links"] if link["kind"] != "awg"
            for way in (link, link.get("back", link))]
    rate = max((way["rate"] or 0 for kind, way in ways if kind != "uplink"), default=0)
    delay = max((way["delay_seconds"] for _, way in ways), default=0)
    round_trip = 2 * LINKS_A_PATH * delay
    optical = topology["optical"]
    if optical and "schedule" in optical:
        round_trip += CYCLES_A_ROUND_TRIP * optical["ports"] * optical["schedule"]["cycle_ns"] / 1e9
    return min(MIN_BUFFER + int(rate / 8 * round_trip), MAX_BUFFER)


def settings(topology: Topology) -> str:
    """A script for a host's shell."""
    send = _send_buffer(topology)
    buffers = {"tcp_wmem": f"4096 {send} {send}", "tcp_rmem": f"4096 {2 * send} {2 * send}"}
    return "\n".join(f"echo {value} >/proc/sys/net/ipv4/{name}"
                     for name, value in {**SETTINGS, **buffers}.items())
