# Sixteen hosts with the boards of awg-4, and Fast Ethernet beside the ring.
name: awg-16
tree:
  - {fanout: 16, rate: 100Mbit}
awg: {}
