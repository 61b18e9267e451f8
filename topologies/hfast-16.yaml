# HFAST, after Kamil, Shalf, Oliker and Skinner, beside the tree of hybrid-16. Circuits join the hosts
# to four fast packet switches, and those to each other. Small messages keep to the tree.
name: hfast-16
tree:
  - {fanout: 4, rate: 100Mbit}  # host to leaf switch
  - {fanout: 4, rate: 100Mbit}  # leaf switch to root
optical:
  attach: hfast
  rate: 1Gbit
  blocks: {count: 4, ports: 8}
  setup: 5ms
