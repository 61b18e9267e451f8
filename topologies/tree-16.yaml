# Four leaf switches of four hosts each. The hosts of a leaf share one uplink that is no faster
# than their own links. This is hybrid-16 without its optical network.
name: tree-16
tree:
  - {fanout: 4, rate: 100Mbit}  # host to leaf switch
  - {fanout: 4, rate: 100Mbit}  # leaf switch to root
