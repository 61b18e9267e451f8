"""A token bucket on each end of a link."""

import json

from .model import BuildError

ETHERNET_HEADER = 14
QUEUE_BYTES = 8 * 1024 * 1024
# A burst passes at no cost, which flatters short messages. Less than this loses rate to timers.
BURST_FRAMES = 2
BURST_MICROSECONDS = 100


def bytes_per_second(rate: int) -> int:
    return (rate + 4) // 8


def shaper_line(interface: str, rate: int, mtu: int) -> str:
    """A line for `tc -batch`, to which "bps" means bytes."""
    speed = bytes_per_second(rate)
    burst = max(BURST_FRAMES * (mtu + ETHERNET_HEADER), speed * BURST_MICROSECONDS // 10**6)
    return f"qdisc add dev {interface} root tbf rate {speed}bps burst {burst} limit {QUEUE_BYTES}"


def verify(node: str, rates: dict[str, int], listing: str) -> None:
    """Compares the rate of each interface with what `tc -json qdisc show` has listed."""
    accepted = {
        queue["dev"]: queue["options"]["rate"]
        for queue in json.loads(listing)
        if queue["kind"] == "tbf"
    }
    for interface, rate in rates.items():
        if accepted.get(interface) != bytes_per_second(rate):
            raise BuildError(
                f"{interface} of {node} should send {bytes_per_second(rate)} bytes a second, "
                f"but the kernel's shaper has {accepted.get(interface, 'no rate')}"
            )
