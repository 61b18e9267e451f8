# Four leaf switches of four hosts, each joined to both of two spine switches. A leaf's uplinks
# together are as fast as its hosts.
name: leaf-spine-16
shape: {kind: leaf-spine, leaves: 4, spines: 2, hosts: 4, rate: 100Mbit, uplink: 200Mbit}
