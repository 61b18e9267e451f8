# The packet tree and the optical ports of hybrid-16, with a rotor in place of its circuit switch.
# A rotor cannot choose its circuits, but it changes them far sooner: every host meets every other
# once in 3.3 ms.
name: rotor-16
tree:
  - {fanout: 4, rate: 100Mbit}  # host to leaf switch
  - {fanout: 4, rate: 100Mbit}  # leaf switch to root
optical:
  rate: 1Gbit
  setup: 20us
  schedule: {kind: round-robin, slice: 200us}
  forwarding: two-hop
