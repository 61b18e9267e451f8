"""hybrid-64's tree under stock Mininet, with one userspace Open vSwitch for all switches.

Run it as PID 1 of new PID, mount and network namespaces. Prints the seconds to come up and go down.
"""

import json
import os
import subprocess
import sys
import time

from mininet.net import Mininet
from mininet.node import OVSSwitch
from mininet.topo import Topo


def start_open_vswitch(folder: str) -> None:
    os.environ.update(OVS_RUNDIR=folder, OVS_DBDIR=folder, OVS_LOGDIR=folder)
    for command in ["ovsdb-tool create", f"ovsdb-server --detach --remote=punix:{folder}/db.sock",
                    "ovs-vsctl --no-wait init", "ovs-vswitchd --detach --disable-system"]:
        subprocess.run(command.split(), check=True, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)


def tree() -> Topo:
    """Unshaped, which favours it: Mininet cannot shape the uplinks' rate."""
    topology = Topo()
    root = topology.addSwitch("s5")
    for leaf in range(4):
        switch = topology.addSwitch(f"s{leaf + 1}")
        topology.addLink(switch, root)
        for host in range(16):
            topology.addLink(topology.addHost(f"h{16 * leaf + host}"), switch)
    return topology


def main() -> None:
    start_open_vswitch(sys.argv[1])
    Mininet.inited = True  # or it would change sysctls of the whole machine
    began = time.monotonic()
    network = Mininet(tree(), controller=None, switch=lambda name, **options: OVSSwitch(
        name, failMode="standalone", datapath="user", **options))
    network.start()
    network.stop()
    print(json.dumps({"seconds": time.monotonic() - began}))


main()
